package policy

import "sqlward/internal/engine"

// Approval tells which writes a person must agree to.
type Approval string

// The choices.
const (
	// ApproveIrreversible is for a write that needs expect_rows and cannot be undone, and one whose reach cannot be counted.
	ApproveIrreversible Approval = "irreversible"
	// ApproveLarge is for those, and every write that needs expect_rows.
	ApproveLarge  Approval = "large"
	ApproveAlways Approval = "always"
	// ApproveNever has a write whose reach cannot be counted refused.
	ApproveNever Approval = "never"
)

// Approvals lists every choice.
var Approvals = []string{string(ApproveIrreversible), string(ApproveLarge), string(ApproveAlways), string(ApproveNever)}

// NeedsApproval tells why a person must agree to a write, or returns "". It completes "because".
// uncountable is why its reach may be more than was counted, and final why it cannot be undone. Either may be "".
func (r WriteRules) NeedsApproval(reach Reach, uncountable, final string) string {
	large := reach.Existing > r.MaxAffected || reach.sweeps()
	switch {
	case r.Approve == ApproveNever:
		return ""
	case uncountable != "":
		return "its reach cannot be counted, since " + uncountable
	case large && final != "":
		return "it needs expect_rows and cannot be undone, since " + final
	case large && r.Approve == ApproveLarge:
		return "it changes many rows, or has no WHERE"
	case r.Approve == ApproveAlways:
		return "the owner wants to see every write"
	default:
		return ""
	}
}

// CheckCountable refuses a write whose reach cannot be counted, if no person may be asked.
func (r WriteRules) CheckCountable(uncountable string) error {
	if uncountable == "" || r.Approve != ApproveNever {
		return nil
	}
	return engine.Errorf(engine.StatementRefused, "the rows that it would change cannot be counted, since %s; nothing was changed", uncountable).
		WithHint("Without --approve never, a person would be asked. " + askUser)
}
