package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"

	"github.com/tiktoken-go/tokenizer"

	"sqlward/internal/lab"
)

// countTokens prints what an agent pays, in o200k tokens, to meet the Chinook database at target.
func countTokens(binary, target string) error {
	codec, err := tokenizer.Get(tokenizer.O200kBase)
	if err != nil {
		return err
	}
	session, err := lab.Start(exec.Command(binary, "--allow-all", "--audit-log", "off", target))
	if err != nil {
		return err
	}
	defer session.Close()
	if _, err := session.Initialize("2025-06-18"); err != nil {
		return err
	}
	total := 0
	for _, step := range [][2]string{
		{"the tools", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`},
		{"the whole schema", lab.ToolCall(2, "list_tables", nil)},
		{"100 tracks", lab.ToolCall(3, "query", map[string]string{"query": "SELECT * FROM track LIMIT 100"})},
	} {
		text, err := shownToModel(session, step[1])
		if err != nil {
			return err
		}
		count, err := codec.Count(text)
		if err != nil {
			return err
		}
		total += count
		fmt.Printf("%6d  %s\n", count, step[0])
	}
	fmt.Printf("%6d  in all\n", total)
	return nil
}

// shownToModel returns the JSON of a list of tools, or the text of a tool's reply.
func shownToModel(session *lab.Session, request string) (string, error) {
	if err := session.Send(request); err != nil {
		return "", err
	}
	line, err := session.Receive()
	if err != nil {
		return "", err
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
		return string(reply.Result.Tools), nil
	case err == nil && len(reply.Result.Content) == 1 && !reply.Result.IsError:
		return reply.Result.Content[0].Text, nil
	default:
		return "", errors.New(string(line))
	}
}
