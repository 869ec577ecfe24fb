package lab

import "os/exec"

func unprivileged(folder, program string, args ...string) (*exec.Cmd, error) {
	command := exec.Command(program, args...)
	command.Dir = folder
	return command, nil
}
