package libsql

import "github.com/segmentio/encoding/json"

// The messages of Hrana 2, as far as they are used. Later versions of the protocol keep this one's endpoint.
type (
	pipeline struct {
		Baton    *string   `json:"baton"`
		Requests []request `json:"requests"`
	}
	request struct {
		Type  string `json:"type"`
		Batch *batch `json:"batch,omitempty"`
	}
	batch struct {
		Steps []step `json:"steps"`
	}
	step struct {
		Condition *condition `json:"condition,omitempty"`
		Stmt      stmt       `json:"stmt"`
	}
	condition struct {
		Type string `json:"type"`
		Step int    `json:"step"`
	}
	stmt struct {
		SQL  string  `json:"sql"`
		Args []value `json:"args,omitempty"`
	}
	value struct {
		Type   string          `json:"type"`
		Value  json.RawMessage `json:"value,omitempty"`
		Base64 *string         `json:"base64,omitempty"`
		// notUTF8 marks a text parameter that JSON would alter.
		notUTF8 bool
	}

	pipelineReply struct {
		Baton   *string `json:"baton"`
		BaseURL string  `json:"base_url"`
		Results []struct {
			Response struct {
				Result batchResult `json:"result"`
			} `json:"response"`
			Error *serverError `json:"error"`
		} `json:"results"`
	}
	batchResult struct {
		Results []*stmtResult  `json:"step_results"`
		Errors  []*serverError `json:"step_errors"`
	}
	stmtResult struct {
		Columns []column  `json:"cols"`
		Rows    [][]value `json:"rows"`
	}
	column struct {
		Name string `json:"name"`
		Type string `json:"decltype"`
	}
	serverError struct {
		Message string `json:"message"`
		Code    string `json:"code"`
	}
)

// after makes a step depend on the success of an earlier one.
func after(step int) *condition { return &condition{"ok", step} }
