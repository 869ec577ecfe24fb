// Command bench times sqlward beside other MCP database servers. docs/performance.md gives the method.
package main

import (
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"sqlward/internal/lab"
)

type options struct {
	binary, peers string
	rounds        int
	slice         time.Duration
	only          *regexp.Regexp
	alone, shapes bool
	undo, answers bool
	features      bool
	// ratios gathers what the chart shows.
	ratios *[]ratio
}

func main() {
	o := options{ratios: new([]ratio)}
	flag.StringVar(&o.binary, "binary", "./sqlward", "the sqlward to time")
	flag.StringVar(&o.peers, "peers", "bench/node_modules", "where the peers are installed")
	flag.IntVar(&o.rounds, "rounds", 5, "interleaved rounds, of which the median counts")
	flag.DurationVar(&o.slice, "slice", 400*time.Millisecond, "how long each server works in each round")
	flag.BoolVar(&o.alone, "alone", false, "leave the peers out, as for a profile")
	flag.BoolVar(&o.shapes, "shapes", false, "time other shapes of work, each at two sizes, instead of the main table")
	flag.BoolVar(&o.features, "features", false, "time what no peer does, each at two sizes and through each interface, instead of the main table")
	flag.BoolVar(&o.undo, "undo", false, "time a small write with undo and without, and large writes and their undoing, instead of the main table")
	flag.BoolVar(&o.answers, "answers", false, "time reads with warnings and without, a profile and a search for a value, instead of the main table")
	only := flag.String("only", "", `a regular expression that selects lines by "engine: work"`)
	denyList := flag.Bool("deny-list", false, "time sqlward beside itself with a deny-list, instead of the peers")
	against := flag.String("against", "", "time sqlward beside this other build of it, instead of the peers")
	chinook := flag.String("conversation", "", "time a conversation and count its tokens on this Chinook DATABASE, instead of the main table")
	diagnosis := flag.Bool("diagnosis", false, "time slow queries before and after the advised indexes, and a diagnosis, instead of the main table")
	files := flag.Bool("files", false, "time data files beside the duckdb command, instead of the main table")
	chart := flag.String("chart", "", "also draw the ratios in this SVG file")
	flag.Parse()
	// Idle threads of the client would spin on the cores that the servers need.
	runtime.GOMAXPROCS(1)
	o.only = regexp.MustCompile("(?i)" + *only)
	o.binary, _ = filepath.Abs(o.binary)
	o.peers, _ = filepath.Abs(o.peers)

	if *chinook != "" {
		exitOn(measureConversation(o, *chinook), "conversation")
		return
	}
	if *files {
		exitOn(measureFiles(o), "files")
		return
	}
	for _, e := range engines {
		switch {
		case *diagnosis:
			exitOn(e.measureDiagnosis(o), e.name)
			continue
		case *denyList:
			// It hides a table, and a column of the very table that is read.
			e.contenders = besideItself("with a deny-list", o.binary, "--deny", "digits", "--deny-column", "*.remark")
		case o.features:
			e.contenders = e.contenders[:1]
		case o.undo:
			e.contenders = besideItself("without undo", o.binary, "--undo-keep", "0")
		case o.answers:
			e.contenders = besideItself("without warnings", o.binary, "--warn-time", "0")
		case *against != "":
			other, _ := filepath.Abs(*against)
			e.contenders = besideItself(*against, other)
		}
		exitOn(e.measure(o), e.name)
		if e.hasPsql && !o.undo && !o.answers && !o.shapes && !o.features && !*denyList && *against == "" {
			exitOn(e.measureExports(o), e.name)
		}
		if o.answers {
			exitOn(e.measureAnswers(o), e.name)
		}
		if o.undo && !e.boundsReplies {
			exitOn(e.measureLargeWrites(o), e.name)
		}
	}
	if *chart != "" {
		exitOn(drawChart(*chart, *o.ratios), "chart")
	}
}

func exitOn(err error, doing string) {
	if err != nil {
		fmt.Fprintf(os.Stderr, "bench: %s: %v\n", doing, err)
		os.Exit(1)
	}
}

// measure prints one engine's table.
func (e engine) measure(o options) error {
	works := slices.Clone(workloads)
	script := ""
	if o.shapes {
		works, script = shapeWorkloads(e.longText)
		e.contenders = slices.DeleteFunc(e.contenders, func(c contender) bool { return !hasSchemaTool(c) })
	}
	if o.features {
		works, script = featureWorkloads()
	}
	if o.undo {
		works = slices.Clone(undoWorkloads)
	}
	if o.answers {
		works = slices.Clone(warningWorkloads)
	}
	works = slices.DeleteFunc(works, func(w workload) bool {
		return !o.only.MatchString(e.name+": "+w.name) || !o.shapes && !o.features && !slices.ContainsFunc(e.contenders[1:], w.suits)
	})
	if len(works) == 0 {
		return nil
	}
	return e.inSetting(o, script, func(where setting) error { return e.printTable(works, where) })
}

// newStateFolder makes a temporary folder, and has sqlward keep its state there.
func newStateFolder() (string, error) {
	folder, err := os.MkdirTemp("", "sqlward-bench-")
	if err != nil {
		return "", err
	}
	return folder, os.Setenv("XDG_STATE_HOME", folder)
}

// inSetting makes a database and a folder for the time of some work.
func (e engine) inSetting(o options, script string, work func(setting) error) error {
	databases, err := e.lab()
	if err != nil {
		return err
	}
	defer databases.Close()
	withTables := e.databasesIn(databases, script)
	usual, err := withTables(usualTables)
	if err != nil {
		return err
	}
	folder, err := newStateFolder()
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	return work(setting{options: o, folder: folder, target: usual.Target, withTables: withTables, protocol: commonProtocol})
}

func (e engine) printTable(works []workload, where setting) error {
	o := where.options
	var clients []*client
	names := []string{e.name + ", ms"}
	if o.alone {
		e.contenders = e.contenders[:1]
	}
	for _, c := range e.contenders {
		started, err := c.start(where)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		defer started.close()
		clients = append(clients, started)
		names = append(names, c.name)
	}
	fmt.Printf("\n| %s | ratio |\n|---%s|\n", strings.Join(names, " | "), strings.Repeat("|--:", len(names)))
	for _, w := range works {
		if w.needsServer && filepath.IsAbs(where.target) {
			continue
		}
		medians, err := w.compare(clients, o)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		fmt.Printf("| %s ", w.name)
		for _, figure := range medians {
			fmt.Print(strings.Replace(fmt.Sprintf("| %.3g ", figure), "+Inf", "cannot", 1))
		}
		if slices.ContainsFunc(e.contenders[1:], w.suits) {
			times := slices.Min(medians[1:]) / medians[0]
			*o.ratios = append(*o.ratios, ratio{e.name, w.name, times})
			fmt.Printf("| %.2fx ", times)
		}
		fmt.Println("|")
	}
	return nil
}

// databasesIn returns a function that gives a database with so many tables, which it makes when first asked.
func (e engine) databasesIn(l lab.Lab, script string) func(tables int) (*lab.Database, error) {
	made := map[int]*lab.Database{}
	return func(tables int) (*lab.Database, error) {
		if made[tables] == nil {
			db, err := l.Create(itemsScript + ";" + otherTables(tables) + ";" + script + e.finish)
			if err != nil {
				return nil, err
			}
			db.Target = strings.Replace(db.Target, "mysql://root@", "mysql://"+mySQLAccount+"@", 1)
			made[tables] = db
		}
		return made[tables], nil
	}
}

// compare returns each client's median. The first round only warms up, and each round starts with another client.
func (w workload) compare(clients []*client, o options) ([]float64, error) {
	samples := make([][]float64, len(clients))
	for round := range o.rounds + 1 {
		for turn := range clients {
			i := (round + turn) % len(clients)
			slice := o.slice
			if round == 0 {
				slice *= 3
			}
			figure := math.Inf(1)
			var err error
			if w.suits(clients[i].contender) {
				figure, err = w.sample(clients[i], slice)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", clients[i].contender.name, err)
			}
			if round > 0 {
				samples[i] = append(samples[i], figure)
			}
		}
	}
	medians := make([]float64, len(clients))
	for i, sample := range samples {
		medians[i] = median(sample)
	}
	return medians, nil
}

func median(figures []float64) float64 {
	slices.Sort(figures)
	return figures[len(figures)/2]
}
