package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"sqlward/internal/lab"
)

const largeWriteRows = 100_000

// undoWorkloads are timed beside a sqlward that keeps no undo records.
var undoWorkloads = []workload{{name: "update of 1 row", suits: canWrite, sample: updatesInTurn}}

// updatesInTurn makes sure that sqlward keeps an undo.
func updatesInTurn(c *client, slice time.Duration) (float64, error) {
	w := updating(1)
	if c.contender.name == sqlward.name {
		w.right = func(_ int, reply []byte) bool { return strings.Contains(string(reply), `\"undo\":`) }
	}
	return onOwnDatabase(w)(c, slice)
}

// A largeWrite is made and then undone.
type largeWrite struct{ name, sql string }

var largeWrites = []largeWrite{
	{"update of 100,000 rows", fmt.Sprint("UPDATE items SET quantity = quantity + 1, remark = 'recounted' WHERE id < ", largeWriteRows)},
	{"delete of 100,000 rows", fmt.Sprint("DELETE FROM items WHERE id < ", largeWriteRows)},
}

// A cost is what one call took. The memory is the peak of the server, and of the processes that it started.
type cost struct{ seconds, serverMB, childrenMB float64 }

// measureLargeWrites prints a table of medians for the large writes that are selected.
func (e engine) measureLargeWrites(o options) error {
	var selected []largeWrite
	for _, w := range largeWrites {
		if o.only.MatchString(e.name + ": " + w.name) {
			selected = append(selected, w)
		}
	}
	if len(selected) == 0 {
		return nil
	}
	return e.inSetting(o, "", func(s setting) error {
		s.writes = true
		fmt.Printf("\n| %s | s | peak MB | child's peak MB |\n|---|--:|--:|--:|\n", e.name)
		for _, w := range selected {
			var writes, undos []cost
			for range o.rounds {
				write, undo, err := w.makeAndUndo(s)
				if err != nil {
					return fmt.Errorf("%s: %w", w.name, err)
				}
				writes = append(writes, write)
				undos = append(undos, undo)
			}
			printMedians(w.name, writes)
			printMedians("undo of that", undos)
		}
		return nil
	})
}

func printMedians(name string, costs []cost) {
	var seconds, server, children []float64
	for _, c := range costs {
		seconds = append(seconds, c.seconds)
		server = append(server, c.serverMB)
		children = append(children, c.childrenMB)
	}
	fmt.Printf("| %s | %.2f | %.0f | %.0f |\n", name, median(seconds), median(server), median(children))
}

// makeAndUndo checks that the write changed the table, and that the undo brought it back.
func (w largeWrite) makeAndUndo(s setting) (write, undo cost, err error) {
	made, err := onFreshServer(s, "write_query", map[string]string{"query": w.sql, "expect_rows": fmt.Sprint(largeWriteRows)})
	if err != nil {
		return cost{}, cost{}, err
	}
	if made.reply.Undo == "" {
		return cost{}, cost{}, fmt.Errorf("the reply has no undo: %.500s", made.reply.text)
	}
	undone, err := onFreshServer(s, "undo_write", map[string]string{"id": made.reply.Undo})
	if err != nil {
		return cost{}, cost{}, fmt.Errorf("undoing: %w", err)
	}
	if made.after == made.before || undone.after != made.before {
		return cost{}, cost{}, fmt.Errorf("the totals were %s, then %s, and after the undo %s", made.before, made.after, undone.after)
	}
	return made.cost, undone.cost, nil
}

// A trial is one call, with the table's totals on either side of it.
type trial struct {
	reply         toolReply
	cost          cost
	before, after string
}

// onFreshServer starts a server for one call, so that the peak of its memory belongs to that call.
func onFreshServer(s setting, tool string, arguments map[string]string) (trial, error) {
	server, err := withFlags(sqlward.name, s.options.binary, "--timeout", "10m").start(s)
	if err != nil {
		return trial{}, err
	}
	session := server.link.(stdioLink).session
	defer session.Close()
	totals := map[string]string{"query": "SELECT count(*), sum(id), sum(quantity), count(remark) FROM items"}
	before, err := callTool(session, "query", totals)
	if err != nil {
		return trial{}, err
	}
	started := time.Now()
	reply, err := callTool(session, tool, arguments)
	if err != nil {
		return trial{}, err
	}
	spent := cost{seconds: time.Since(started).Seconds()}
	spent.serverMB, err = lab.MemoryMB(session.Command.Process, "VmHWM")
	if err != nil {
		return trial{}, err
	}
	spent.childrenMB, err = peakOfChildren(session.Command.Process)
	if err != nil {
		return trial{}, err
	}
	after, err := callTool(session, "query", totals)
	return trial{reply: reply, cost: spent, before: string(before.Rows), after: string(after.Rows)}, err
}

// peakOfChildren adds up the peaks of a process's children, in MB. Linux lists them by the thread that started them.
func peakOfChildren(parent *os.Process) (float64, error) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", parent.Pid))
	if len(lists) == 0 {
		return 0, errors.New("this system does not list the children of a process")
	}
	total := 0.0
	for _, path := range lists {
		list, _ := os.ReadFile(path) // the thread may have ended
		for field := range strings.FieldsSeq(string(list)) {
			pid, _ := strconv.Atoi(field)
			peak, err := lab.MemoryMB(&os.Process{Pid: pid}, "VmHWM")
			if err != nil {
				return 0, err
			}
			total += peak
		}
	}
	return total, nil
}

type toolReply struct {
	Undo     string
	Rows     json.RawMessage
	RowCount int `json:"row_count"`
	Bytes    float64
	text     string
}

// callTool fails if the tool does.
func callTool(session *lab.Session, tool string, arguments map[string]string) (toolReply, error) {
	texts, err := shownToModel(session, lab.ToolCall(1, tool, arguments))
	if err != nil {
		return toolReply{}, err
	}
	reply := toolReply{text: texts[0]}
	return reply, json.Unmarshal([]byte(reply.text), &reply)
}
