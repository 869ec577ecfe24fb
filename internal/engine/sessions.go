package engine

import "slices"

// Sessions are those of one reading.
type Sessions []Session

// Find returns nil if there is none with the ID.
func (all Sessions) Find(id string) *Session {
	if at := slices.IndexFunc(all, func(session Session) bool { return session.ID == id }); at >= 0 {
		return &all[at]
	}
	return nil
}

// Blocking returns the session at the head of the chain in which one waits, or nil if that one does not.
// Where there are several heads it follows the oldest transaction. The session has no ID if the server does not tell who blocks.
func (all Sessions) Blocking(id string) *Session {
	head := all.Find(id)
	if head == nil || !head.Waits {
		return nil
	}
	// A deadlock has no head, and the server will break it.
	for seen := []string{id}; ; seen = append(seen, head.ID) {
		var next *Session
		for _, id := range head.BlockedBy {
			blocker := all.Find(id)
			if blocker == nil {
				blocker = &Session{ID: id}
			}
			if !slices.Contains(seen, id) && (next == nil || blocker.InTransaction > next.InTransaction) {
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
