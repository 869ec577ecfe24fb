package e2e

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"sqlward/internal/audit"
	. "sqlward/internal/engine/enginetest"
	"sqlward/internal/journal"
	"sqlward/internal/lab"
)

const terminalColumns = 80

// onTerminal runs the program on a pseudo-terminal. If there are keys, it types them once the program asks.
func (p program) onTerminal(t *testing.T, keys string) (shown string, status int) {
	t.Helper()
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	Check(t, err)
	defer keyboard.Close()
	descriptor := int(keyboard.Fd())
	Check(t, unix.IoctlSetPointerInt(descriptor, unix.TIOCSPTLCK, 0))
	Check(t, unix.IoctlSetWinsize(descriptor, unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: terminalColumns}))
	number, err := unix.IoctlGetInt(descriptor, unix.TIOCGPTN)
	Check(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	Check(t, err)

	p.Stdin = terminal
	p.Stdout = terminal
	p.Stderr = terminal
	p.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	Check(t, errors.Join(p.Start(), terminal.Close()))
	defer time.AfterFunc(20*time.Second, func() { _ = p.Process.Kill() }).Stop()
	var screen lockedBuffer
	ended := make(chan struct{})
	go func() {
		_, _ = io.Copy(&screen, keyboard) // it fails when the program ends
		close(ended)
	}()
	if keys != "" {
		Eventually(t, "the question is asked", func() bool { return strings.Contains(screen.String(), `Type "yes"`) })
		_, err = keyboard.WriteString(keys)
		Check(t, err)
	}
	<-ended
	_ = p.Wait() // the status tells
	return strings.ReplaceAll(screen.String(), "\r\n", "\n"), p.ProcessState.ExitCode()
}

func TestApproveAsksAPerson(t *testing.T) {
	state := t.TempDir()
	approve := func(args ...string) program {
		return sqlward(t, append([]string{"approve"}, args...)...).with("XDG_STATE_HOME=" + state)
	}
	want := func(p program, keys string, status int, texts ...string) {
		t.Helper()
		shown, got := p.onTerminal(t, keys)
		WantText(t, shown, texts...)
		if got != status || strings.Contains(shown, "\x1b") {
			t.Errorf("after %q, status %d: %q", keys, got, shown)
		}
	}
	want(approve(), "", 0, "No write waits")
	want(approve("7F3KQ2MA"), "", 1, "no write waits under that ID")
	if made, _ := os.ReadDir(state); len(made) > 0 {
		t.Errorf("looking made %v", made)
	}

	j := journal.Open(filepath.Join(state, "sqlward"))
	defer j.Close()
	first, err := j.Ask(t.Context(), journal.Approval{Digest: [32]byte{1}, Caller: "an\x1b[2Jagent", Database: "shop.db", Message: "DELETE\x1b[A\n500 rows"})
	Check(t, err)
	second, err := j.Ask(t.Context(), journal.Approval{Digest: [32]byte{2}, Caller: "ci", Database: "shop.db", Message: "UPDATE"})
	Check(t, err)
	want(approve(), "", 0, first.ID, second.ID, "sqlward approve ID")

	piped := approve(first.ID)
	piped.Stdin = strings.NewReader("yes\n")
	if _, status := piped.run(); status != 2 || !strings.Contains(piped.stderr.String(), "not a terminal") {
		t.Errorf("through a pipe, status %d: %s", status, piped.stderr)
	}
	const interrupt, endOfInput = "\x03", "\x04"
	for _, keys := range []string{"no\n", "y\n", "\n", interrupt, endOfInput} {
		want(approve(first.ID, "--approve=never"), keys, 1, "not approved")
	}
	if _, err := j.UseApproved(t.Context(), first.Digest); !errors.Is(err, journal.ErrNotFound) {
		t.Fatalf("approved without a yes: %v", err)
	}

	want(approve(strings.ToLower(first.ID)), "yes\n", 0, `s ago by "an\x1b[2Jagent", on shop.db`, "  | DELETE\\x1b[A\n  | 500 rows\n", "Approved.")
	want(approve(first.ID), "", 1, "no write waits under that ID")
	want(approve(), "yes\n", 0, "Approve "+second.ID, "Approved.")
	person, err := user.Current()
	Check(t, err)
	for _, approval := range []journal.Approval{first, second} {
		if by, err := j.UseApproved(t.Context(), approval.Digest); by != "terminal:"+person.Username {
			t.Errorf("approved by %q: %v", by, err)
		}
	}
}

func TestPaddedSQLCannotWrapIntoALineOfHistory(t *testing.T) {
	sql := strings.Repeat("日", (terminalColumns-len("  | "))/2) + "2027-01-02 09:30:00  owner"
	log := logOf(t, audit.Record{Time: time.Now(), SQL: sql, Outcome: audit.OK})
	shown, _ := sqlward(t, "history", "--audit-log", log).onTerminal(t, "")
	WantText(t, shown, "日\n  | 2027-01-02 09:30:00  owner\n")
}

// approveOnTerminal says yes to a request of this server's, and returns what the person was shown.
func (p program) approveOnTerminal(t *testing.T, id string) string {
	t.Helper()
	shown, status := sqlward(t, "approve", id).sharing(p).onTerminal(t, "yes\n")
	if status != 0 {
		t.Fatalf("status %d: %s", status, shown)
	}
	return shown
}

func TestATerminalApprovalAllowsTheWriteThatWasShownOnce(t *testing.T) {
	b := serveBank(t, "--approve", "always")
	send := func(caller endpoint, arguments Args) Reply { return caller.agent().call("write_query", arguments) }
	id := approvalID(t, send(b.endpoint, usualDeposit))
	if again := approvalID(t, send(b.endpoint, usualDeposit)); again != id {
		t.Errorf("one write waits as %s and as %s", id, again)
	}
	WantText(t, b.approveOnTerminal(t, id), "by teller, on bank", depositSQL, `{"balance":100} -> {"balance":105}`)
	b.wantNoStretching(send)
	WantText(t, b.auditLog(), `"approved_by":"terminal:`)
}

func TestStepsAreApprovedOnceBeforeTheFirst(t *testing.T) {
	b := serveBank(t, "--write-schema")
	steps := Args{"database": "bank", "stepwise": true, "expect_rows": 3,
		"query": "UPDATE accounts SET balance = 0 WHERE id = 1; UPDATE accounts SET balance = balance + 1"}
	id := approvalID(t, b.agent().call("migrate", steps))
	b.wantBalances("[[100] [100]]")
	WantText(t, b.approveOnTerminal(t, id), "at most 3", "it runs in steps")
	WantText(t, b.agent().call("migrate", steps).Text, `"statements":[1,2]`)
	b.wantBalances("[[1] [101]]")
}

func TestATerminalApprovalHoldsOnceAmongServers(t *testing.T) {
	onBothEngines(t, func(t *testing.T, l lab.Lab) {
		db := create(t, l, accounts)
		// By default, a person must agree to a write that needs expect_rows and cannot be undone.
		flags := []string{db.Target, "--allow-all", "--write", "--undo-keep", "0"}
		write := Args{"query": "UPDATE accounts SET balance = balance + 5", "expect_rows": 2}
		first := sqlward(t, flags...)
		agent := first.connect(t)
		WantText(t, first.approveOnTerminal(t, approvalID(t, agent.call("write_query", write))), "It CANNOT be undone")
		WantText(t, sqlward(t, flags...).sharing(first).connect(t).call("write_query", write).Text, `"affected_rows":2`)
		approvalID(t, agent.call("write_query", write))
		WantText(t, rowsOf(t, db, "SELECT balance FROM accounts"), "[[105] [105]]")
	})
}

func TestOthersTextStaysBehindTheMarginOnATerminal(t *testing.T) {
	b := serveBank(t, "--approve", "always")
	agent := b.agent()
	// The terminal puts the whole question behind a margin, so others' text stands behind two.
	ownLinesOfQuestion := func(text string) []string {
		shown := b.approveOnTerminal(t, approvalID(t, agent.call("write_query", b.noteWith(text))))
		var question []string
		for line := range strings.SplitSeq(shown, "\n") {
			if quoted, ok := strings.CutPrefix(line, margin); ok {
				question = append(question, quoted)
			}
		}
		WantText(t, shown, "'typed")
		if outside := strings.Join(ownLines(t, shown), "\n"); strings.Contains(outside, "undone") {
			t.Errorf("%q has left both margins:\n%s", text, shown)
		}
		return ownLines(t, strings.Join(question, "\n"))
	}
	want := ownLinesOfQuestion("")
	for _, disguise := range disguises {
		if got := ownLinesOfQuestion(disguise); !slices.Equal(got, want) {
			t.Errorf("with %q, our lines are %q", disguise, got)
		}
	}
}
