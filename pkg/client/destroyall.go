package client

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/plinth-infra/plinth/pkg/spec"
)

// teardownsWatched is how many teardowns are started, and then watched, at a time. All of them run side by side.
const teardownsWatched = 16

// DestroyAllOptions hold for each teardown of [Client.DestroyAll].
type DestroyAllOptions struct {
	// Force and DeleteData are those of a [spec.TeardownRequest].
	Force, DeleteData bool
	// Until is how long each teardown is waited for.
	Until Until
	// Progress is called with each result, one call at a time.
	Progress func(DestroyResult)
}

// DestroyOutcome is what became of one foundation of several.
type DestroyOutcome string

// The outcomes.
const (
	// Destroyed means that the foundation is deleted, and Started that its teardown goes on.
	Destroyed DestroyOutcome = "Deleted"
	Started   DestroyOutcome = "Started"
	// PassedOver means that it is protected.
	PassedOver DestroyOutcome = "Protected"
	// AlreadyGone means that it had ended meanwhile. A later foundation with its infra ID was left alone.
	AlreadyGone DestroyOutcome = "Gone"
	// NotDestroyed means that its teardown was refused or blocked, has failed, or gave no answer.
	NotDestroyed DestroyOutcome = "NotDeleted"
)

// DestroyResult is one foundation's result of [Client.DestroyAll].
type DestroyResult struct {
	Foundation spec.Summary
	Outcome    DestroyOutcome
	// Status is what [Client.Wait] returned, if a teardown was started. Err is set with NotDestroyed.
	Status spec.Status
	Err    error
}

// DestroyAll tears down exactly the foundations with the given uids, and passes over the protected ones. One that
// fails stops no other. One that is blocked by another of them gets a second attempt once that one has gone.
// The results are in the order of the foundations.
func (c *Client) DestroyAll(ctx context.Context, foundations []spec.Summary, o DestroyAllOptions) []DestroyResult {
	results := make([]DestroyResult, len(foundations))
	var round []*DestroyResult
	var reporting sync.Mutex
	report := func(r *DestroyResult) {
		reporting.Lock()
		defer reporting.Unlock()
		if o.Progress != nil {
			o.Progress(*r)
		}
	}
	for i, f := range foundations {
		results[i].Foundation = f
		if results[i].Outcome, results[i].Err = outcomeWithoutTeardown(f); results[i].Outcome == "" {
			round = append(round, &results[i])
		} else {
			report(&results[i])
		}
	}
	for len(round) > 0 {
		c.destroyRound(ctx, round, o, report)
		round = unblockedBy(round, results)
	}
	return results
}

// outcomeWithoutTeardown returns the outcome of a foundation for which no teardown is started, and otherwise none.
func outcomeWithoutTeardown(f spec.Summary) (DestroyOutcome, error) {
	switch {
	case f.UID == "":
		return NotDestroyed, problem("uid", spec.ReasonRequired, "is required; take the foundations from Select")
	case f.Protected:
		return PassedOver, nil
	default:
		return "", nil
	}
}

func teardownOf(f spec.Summary, force, deleteData bool) spec.TeardownRequest {
	return spec.TeardownRequest{InfraID: f.InfraID, UID: f.UID, Force: force, DeleteData: deleteData}
}

func (c *Client) destroyRound(
	ctx context.Context, round []*DestroyResult, o DestroyAllOptions, report func(*DestroyResult),
) {
	each := func(work func(int, *DestroyResult)) {
		var group errgroup.Group
		group.SetLimit(teardownsWatched)
		for i, r := range round {
			group.Go(func() error { work(i, r); return nil })
		}
		_ = group.Wait() // Each result has its own error.
	}
	executions := make([]Execution, len(round))
	each(func(i int, r *DestroyResult) {
		executions[i], r.Err = c.Destroy(ctx, teardownOf(r.Foundation, o.Force, o.DeleteData))
	})
	each(func(i int, r *DestroyResult) {
		if r.Err == nil {
			r.Status, r.Err = c.Wait(ctx, executions[i], WaitOptions{Until: o.Until})
		}
		if r.Outcome = outcomeOf(r.Status, r.Err); r.Outcome != NotDestroyed {
			r.Err = nil
		}
		report(r)
	})
}

func outcomeOf(status spec.Status, err error) DestroyOutcome {
	problems, _ := errors.AsType[spec.Problems](err)
	refused := status.Phase == spec.PhaseRejected
	switch {
	case err == nil && status.Phase == spec.PhaseDeleted:
		return Destroyed
	case err == nil:
		return Started
	case refused && problems.Has(spec.ReasonProtected):
		return PassedOver
	case refused && problems[0].Field == "uid" && problems.Has(spec.ReasonNotFound):
		return AlreadyGone
	default:
		return NotDestroyed
	}
}

// unblockedBy returns the results whose teardown was blocked by a foundation that the round has deleted.
func unblockedBy(round []*DestroyResult, results []DestroyResult) (again []*DestroyResult) {
	deleted := map[string]bool{}
	for _, r := range round {
		deleted[r.Foundation.InfraID] = r.Outcome == Destroyed
	}
	for i, r := range results {
		wasInTheWay := func(p spec.Problem) bool { return p.Reason == spec.ReasonBlocked && deleted[p.Resource] }
		if r.Outcome == NotDestroyed && slices.ContainsFunc(r.Status.Problems, wasInTheWay) {
			again = append(again, &results[i])
		}
	}
	return again
}
