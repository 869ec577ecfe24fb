package engine

import "slices"

// Sessions holds those of one reading by their IDs.
type Sessions map[string]*Session

// ByID keeps the first of the prepared transactions, which share an ID.
func ByID(sessions []Session) Sessions {
	all := make(Sessions, len(sessions))
	for i := range slices.Backward(sessions) {
		all[sessions[i].ID] = &sessions[i]
	}
	return all
}

// Blocking returns the session at the head of the chain in which one waits, or nil if that one does not.
// Where there are several heads it follows the oldest transaction. The session has no ID if the server does not tell who blocks.
func (all Sessions) Blocking(id string) *Session {
	head := all[id]
	if head == nil || !head.Waits {
		return nil
	}
	// A deadlock has no head, and the server will break it.
	for seen := map[string]bool{id: true}; ; seen[head.ID] = true {
		var next *Session
		for _, id := range head.BlockedBy {
			blocker := all[id]
			if blocker == nil {
				blocker = &Session{ID: id}
			}
			if !seen[id] && (next == nil || blocker.isNearerTheHead(next)) {
				next = blocker
			}
		}
		switch {
		case next != nil:
			head = next
		case head.ID == id:
			return &Session{}
		default:
			return head
		}
	}
}

func (s *Session) isNearerTheHead(other *Session) bool {
	if s.Waits != other.Waits {
		return other.Waits
	}
	return s.InTransaction > other.InTransaction
}
