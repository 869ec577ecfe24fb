package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/tiktoken-go/tokenizer"

	"sqlward/internal/lab"
)

// questions are asked of Chinook with its names in snake case.
var questions = []string{
	"SELECT al.title, count(*) AS tracks FROM album al JOIN artist a ON a.artist_id = al.artist_id JOIN track t ON t.album_id = al.album_id " +
		"WHERE a.name = 'AC/DC' GROUP BY al.title",
	"SELECT c.country, sum(i.total) AS sales FROM invoice i JOIN customer c ON c.customer_id = i.customer_id GROUP BY c.country ORDER BY sales DESC",
	"SELECT g.name, sum(l.unit_price * l.quantity) AS sales FROM invoice_line l JOIN track t ON t.track_id = l.track_id " +
		"JOIN genre g ON g.genre_id = t.genre_id GROUP BY g.name ORDER BY sales DESC LIMIT 10",
	"SELECT name, composer, milliseconds FROM track ORDER BY milliseconds DESC LIMIT 20",
	"SELECT * FROM invoice WHERE customer_id = 12",
}

const (
	// guessSQL credits a peer's agent with guessing the right column at once.
	guessSQL = "SELECT name FROM artist WHERE lower(name) LIKE '%ac/dc%'"
	// keysSQL is for a peer whose description of a table has no foreign keys.
	keysSQL = `SELECT table_name, column_name, constraint_name FROM information_schema.key_column_usage
		WHERE table_schema NOT IN ('mysql', 'sys', 'performance_schema', 'pg_catalog')`
)

// A turn is one tool call.
type turn struct {
	tool      string
	arguments map[string]string
}

// conversation learns the schema and its keys, finds a value, and asks the questions.
func (c contender) conversation() []turn {
	ask := func(sql string) turn { return turn{c.tool, map[string]string{c.argument: sql}} }
	tool, arguments := c.schema("")
	turns := []turn{{tool, arguments}}
	if c.name == dbhub.name {
		turns = append(turns, ask(keysSQL))
	}
	if isSqlward(c) {
		turns = append(turns, turn{"find_value", map[string]string{"value": "ac/dc"}})
	} else {
		turns = append(turns, ask(guessSQL))
	}
	for _, sql := range questions {
		turns = append(turns, ask(sql))
	}
	return turns
}

// measureConversation prints each contender's time and tokens on the Chinook database of a server, across a slow link.
func measureConversation(o options, chinook string) error {
	proxy, target, err := lab.Intercept(chinook)
	if err != nil || filepath.IsAbs(chinook) {
		return errors.Join(errors.New("the database must be on a server of this machine"), err)
	}
	defer proxy.Close()
	proxy.Delay.Store(int64(linkDelay))
	folder, err := newStateFolder()
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	fmt.Print("\n| | ms | round trips | tokens of replies | tokens of tools |\n|---|--:|--:|--:|--:|\n")
	for _, c := range []contender{sqlward, dbhub, toolbox} {
		var times []float64
		var last talk
		for range o.rounds {
			last, err = c.converse(setting{options: o, folder: folder, target: target, protocol: commonProtocol}, proxy)
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			times = append(times, last.took.Seconds()*1000)
		}
		fmt.Printf("| %s | %.0f | %d | %d | %d |\n", c.name, median(times), last.trips, last.replyTokens, last.toolTokens)
	}
	return nil
}

// A talk is what one conversation has cost. Its tokens are o200k's.
type talk struct {
	took                    time.Duration
	trips                   int64
	replyTokens, toolTokens int
}

// promptTime stands for the time between a server's start and its first call, in which a person writes and a model thinks.
const promptTime = time.Second

// converse starts a server, as a new chat does.
func (c contender) converse(s setting, proxy *lab.Proxy) (cost talk, err error) {
	started, err := c.start(s)
	if err != nil {
		return cost, err
	}
	defer started.close()
	session := started.link.(stdioLink).session
	tools, err := shownToModel(session, `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
	if err != nil {
		return cost, err
	}
	time.Sleep(promptTime)
	var replies []string
	began, tripsBefore := time.Now(), proxy.Turns.Load()
	for i, next := range c.conversation() {
		reply, err := shownToModel(session, lab.ToolCall(i+2, next.tool, next.arguments))
		if err != nil {
			return cost, err
		}
		replies = append(replies, reply...)
	}
	cost.took = time.Since(began)
	cost.trips = proxy.Turns.Load() - tripsBefore
	if cost.toolTokens, err = countTokens(tools); err != nil {
		return cost, err
	}
	cost.replyTokens, err = countTokens(replies)
	return cost, err
}

func countTokens(texts []string) (total int, err error) {
	codec, err := tokenizer.Get(tokenizer.O200kBase)
	if err != nil {
		return 0, err
	}
	for _, text := range texts {
		count, err := codec.Count(text)
		if err != nil {
			return 0, err
		}
		total += count
	}
	return total, nil
}

// shownToModel returns the JSON of a list of tools, or the texts of a tool's reply.
func shownToModel(session *lab.Session, request string) (texts []string, err error) {
	if err := session.Send(request); err != nil {
		return nil, err
	}
	line, err := session.Receive()
	if err != nil {
		return nil, err
	}
	var reply struct {
		Result struct {
			Tools   json.RawMessage
			Content []struct{ Text string }
			IsError bool
		}
	}
	switch err := json.Unmarshal(line, &reply); {
	case err == nil && reply.Result.Tools != nil:
		return []string{string(reply.Result.Tools)}, nil
	case err != nil || len(reply.Result.Content) == 0 || reply.Result.IsError:
		return nil, errors.New(string(line))
	}
	for _, block := range reply.Result.Content {
		texts = append(texts, block.Text)
	}
	return texts, nil
}
