package lab

import (
	"os/exec"
	"syscall"
)

// dieWithParent keeps a test that crashes from leaving its server behind.
func dieWithParent(command *exec.Cmd) {
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{}
	}
	command.SysProcAttr.Pdeathsig = syscall.SIGQUIT
}
