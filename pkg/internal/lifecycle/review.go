package lifecycle

import (
	"context"
	"time"

	"github.com/plinth-infra/plinth/internal/manifest"
	"github.com/plinth-infra/plinth/pkg/internal/cloud"
	"github.com/plinth-infra/plinth/pkg/internal/engine"
	"github.com/plinth-infra/plinth/pkg/spec"
)

// Review answers the queries for a plan, a dry run, an import's preview or the overview. It changes nothing.
// It outwaits the usual read lag, as an admission would.
func (m *Manager) Review(ctx context.Context, q manifest.Query) (manifest.Result, error) {
	for began := m.Clock.Now(); ; {
		result, err := m.reviewOnce(ctx, q)
		// The SDK has repeated a call that was throttled or went unanswered.
		class := cloud.ClassOf(err)
		if !engine.IsTransient(err) || class == cloud.Throttled || class == cloud.Unclear {
			return result, err
		}
		if m.Clock.Now().Sub(began) > engine.ReadLag || m.Clock.Sleep(ctx, time.Second) != nil {
			return ResultOf(result, refusalForNow("", spec.ReasonBusy, "%s; try again shortly", engine.Explain(err)))
		}
	}
}

func (m *Manager) reviewOnce(ctx context.Context, q manifest.Query) (manifest.Result, error) {
	var plan spec.Plan
	var err error
	m, _ = m.forCaller(q.Caller, "")
	switch {
	case q.Overview:
		overview, err := m.overview(ctx)
		return manifest.Result{Overview: overview}, err
	case q.Import != nil:
		return m.reviewImport(ctx, q.Import)
	case q.Plan != nil:
		var asked spec.Submission
		if asked, plan.Problems = readSubmission(q.Plan); plan.Problems == nil {
			asked.Request = m.identify(asked.Request)
			plan, err = m.plan(ctx, asked)
		}
		plan.InfraID = asked.InfraID
	case q.Drift != "":
		plan, err = m.drift(ctx, q.Drift, q.Pace)
	case q.DryRun != nil:
		var request spec.TeardownRequest
		if request, err = spec.ParseTeardown(q.DryRun); err == nil {
			plan, err = m.dryRun(ctx, request, q.Pace)
		}
	default:
		err = refusal("", spec.ReasonInvalid, "the query needs plan, drift, dryRun, doctor or orphans")
	}
	plan.Changes, plan.Problems = append([]spec.Change{}, plan.Changes...), append(spec.Problems{}, plan.Problems...)
	return ResultOf(manifest.Result{Plan: &plan}, err)
}
