package lab

import (
	"encoding/json"
	"net/http"
)

// cursor answers a batch as Hrana 3 does: an entry on each line, with no limit on the whole.
func (s *HranaServer) cursor(w http.ResponseWriter, r *http.Request) {
	var body hranaRequest
	stream := s.receive(w, r, &body, new(string))
	if stream == nil {
		return
	}
	stream.unbounded = true
	answer, err := stream.batch(r.Context(), body.Batch.Steps)
	stream.unbounded = false
	lines := json.NewEncoder(w)
	send := func(entry object) { _ = lines.Encode(entry) }
	send(object{"baton": s.park(stream), "base_url": nil})
	if err != nil {
		send(object{"type": "error", "error": hranaError(err)})
		return
	}
	for step, result := range answer["step_results"].([]object) {
		if failure := answer["step_errors"].([]object)[step]; failure != nil {
			send(object{"type": "step_error", "step": step, "error": failure})
		}
		if result == nil {
			continue
		}
		send(object{"type": "step_begin", "step": step, "cols": result["cols"]})
		for _, row := range result["rows"].([][]hranaValue) {
			send(object{"type": "row", "row": row})
		}
		send(object{"type": "step_end", "affected_row_count": result["affected_row_count"], "last_insert_rowid": result["last_insert_rowid"]})
	}
	send(object{"type": "replication_index", "replication_index": nil})
}
