//go:build interop

package e2e

import (
	"os/exec"
	"strings"
	"testing"

	. "sqlward/internal/engine/enginetest"
	"sqlward/internal/lab"
)

func typeScriptClient(t *testing.T, args ...string) {
	out, err := exec.Command("node", append([]string{"testdata/client.js"}, args...)...).CombinedOutput()
	if err != nil || strings.Contains(string(out), "protocol error") {
		t.Fatalf("%v: %s", err, out)
	}
	WantText(t, string(out), "list_tables describe_table sample_table query get_current_time", `"table":"customers"`,
		`[[150,"9007199254740993"]]`, `error {"error":{"code":"STATEMENT_REFUSED"`, "cancelled", "still here")
}

func TestInteropTypeScriptClientOverStdio(t *testing.T) {
	onBothEngines(t, func(t *testing.T, l lab.Lab) {
		target := create(t, l, "").Target
		Check(t, sqlward(t, "demo", "--into", target).Run())
		typeScriptClient(t, binary, target, "--allow-all", "--audit-log", "off", "--max-connections", "1")
	})
}
