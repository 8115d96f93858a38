package manifest

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/plinth-infra/plinth/pkg/spec"
)

// Task is what a state machine sends a function.
type Task struct {
	Step string `json:"step"`
	// Execution, Started and Input go to the first step alone.
	Execution string          `json:"execution,omitempty"`
	Started   time.Time       `json:"started,omitzero"`
	Input     json.RawMessage `json:"input,omitempty"`
	// LateLook names a late look. The sweep sends it to LateLookFunction, in place of a step.
	LateLook string `json:"lateLook,omitempty"`
	Hold
}

// Hold names the foundation that an execution holds.
type Hold struct {
	InfraID string `json:"infraID"`
	UID     string `json:"uid"`
	Epoch   int64  `json:"epoch"`
}

// Answer is what a function tells a state machine.
type Answer struct {
	Hold
	Next Next `json:"next"`
	// Wait is the seconds to wait before asking again.
	Wait int `json:"wait"`
	// Status is the execution's output, and with Error, Cause is its failure.
	Status *spec.Status `json:"status,omitempty"`
	Error  string       `json:"error,omitempty"`
	Cause  string       `json:"cause,omitempty"`
}

// Next is where an execution goes from a step.
type Next string

// The ways on.
const (
	NextStep    Next = "step"    // the step is done
	NextWait    Next = "wait"    // ask again
	NextSucceed Next = "succeed" // end with Status
	NextFail    Next = "fail"    // end with Error and Cause
	NextRestart Next = "restart" // the last look found something: tear down again
	NextSkip    Next = "skip"    // the step is done, and the one that it spares is too
	NextGCE     Next = "gce"     // go on in Google Cloud's branch

	NextRelease      Next = "release"     // let the foundation go
	NextReleaseOnGCE Next = "release-gce" // the same on Google Cloud
)

// The errors that an execution can end with, besides Step Functions' own.
const (
	ErrorRejected   = "Rejected"
	ErrorBlocked    = "Blocked"
	ErrorFailed     = "Failed"
	ErrorSuperseded = "Superseded"
	// ErrorRetryable is retried by the state machines.
	ErrorRetryable = "Retryable"
)

// PassingErrors are a function's passing trouble and Lambda's own. The state machines retry them.
func PassingErrors() []string {
	return []string{
		ErrorRetryable, "Lambda.ServiceException", "Lambda.AWSLambdaException", "Lambda.SdkClientException",
		"Lambda.ClientExecutionTimeoutException", "Lambda.TooManyRequestsException", "Lambda.Unknown",
		"Sandbox.Timedout", "Sandbox.Failure", "Runtime.ExitError", "Runtime.OutOfMemory", "Runtime.Unknown",
	}
}

// IsPassingError reports whether an execution that ended with the error ran out of retries.
func IsPassingError(name string) bool { return slices.Contains(PassingErrors(), name) }

// Query is what the Review and Control functions are asked. One field is set.
type Query struct {
	// Plan is a spec.Submission and DryRun a spec.TeardownRequest. Both are read as their state machines
	// read them. Drift is an infra ID whose admitted request is planned again.
	Plan   json.RawMessage `json:"plan,omitempty"`
	Drift  string          `json:"drift,omitempty"`
	DryRun json.RawMessage `json:"dryRun,omitempty"`
	// Pace goes with Drift, and PaceBulk with DryRun too. It says how fast the plan may call the cloud.
	Pace Pace `json:"pace,omitempty"`
	// Import is a spec.Submission, of whose import the preview is wanted.
	Import json.RawMessage `json:"import,omitempty"`
	// Doctor and Orphans look at the accepted accounts and regions, or at those given.
	Doctor  *Places `json:"doctor,omitempty"`
	Orphans *Places `json:"orphans,omitempty"`

	// Overview asks for the settings and the teams' headroom.
	Overview bool `json:"overview,omitempty"`

	// Extend, Protect, RegisterOrphan, Undecided and Refused go to Control.
	Extend         *Extension          `json:"extend,omitempty"`
	Protect        *Protection         `json:"protect,omitempty"`
	RegisterOrphan *OrphanRegistration `json:"adopt,omitempty"`
	Undecided      *Undecided          `json:"undecided,omitempty"`
	Refused        *Refusal            `json:"refused,omitempty"`

	// ReviewID may accompany a query for Review, which then stores its result under that ID for the HTTP API.
	ReviewID string `json:"reviewID,omitempty"`
	// Caller may accompany one too. Anyone who can invoke Review may see everything, so this needs no proof.
	Caller *spec.Caller `json:"caller,omitempty"`
	// Ticket accompanies the HTTP API's queries for Control. It names the note in the store that says who calls.
	Ticket string `json:"ticket,omitempty"`
}

// GCETask is what the gce function is sent: a Task by a state machine, or a Query by the review function.
type GCETask struct {
	Task
	Query *Query `json:"query,omitempty"`
}

// GCEAnswer is the gce function's Answer to a Task, or its Result for a Query.
type GCEAnswer struct {
	Answer
	Result Result `json:"result,omitzero"`
}

// Places narrows where a query looks.
type Places struct {
	Accounts []string `json:"accounts,omitempty"`
	Regions  []string `json:"regions,omitempty"`
}

// Extension moves a foundation's expiry back.
type Extension struct {
	InfraID     string        `json:"infraID"`
	By          spec.Duration `json:"by"`
	RequestedBy string        `json:"requestedBy,omitempty"`
}

// Protection sets or lifts a foundation's protection. With a UID, it is for that incarnation alone.
type Protection struct {
	InfraID     string `json:"infraID"`
	UID         string `json:"uid,omitempty"`
	Protect     bool   `json:"protect"`
	RequestedBy string `json:"requestedBy,omitempty"`
}

// OrphanRegistration gives an orphan a record, so that a teardown can remove it.
type OrphanRegistration struct {
	Orphan      spec.Orphan `json:"orphan"`
	RequestedBy string      `json:"requestedBy,omitempty"`
}

// Undecided is a provision whose requester has stopped waiting for its admission.
type Undecided struct {
	Execution string       `json:"execution"`
	Request   spec.Request `json:"request"`
}

// Refusal is a change that the HTTP API has refused itself, for the foundation's history.
type Refusal struct {
	// ID is an infra ID or a uid.
	ID string `json:"id"`
	// Of names the change, as in "teardown".
	Of          string        `json:"of"`
	Problems    spec.Problems `json:"problems"`
	RequestedBy string        `json:"requestedBy,omitempty"`
}

// Result answers a Query. With Problems, the query was refused.
type Result struct {
	Problems spec.Problems `json:"problems,omitempty"`
	Plan     *spec.Plan    `json:"plan,omitempty"`
	Checks   []spec.Check  `json:"checks,omitempty"`
	Orphans  []spec.Orphan `json:"orphans,omitempty"`
	// Overview answers Query.Overview.
	Overview *spec.Overview `json:"overview,omitempty"`
	// Import answers Query.Import.
	Import *spec.ImportPreview `json:"import,omitempty"`
	// Status is the changed foundation, or the record that an orphan was given.
	Status *spec.Status `json:"status,omitempty"`
}
