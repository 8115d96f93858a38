package lifecycle

import (
	"context"
	"slices"

	"github.com/plinth-infra/plinth/internal/manifest"
	"github.com/plinth-infra/plinth/pkg/internal/engine"
	"github.com/plinth-infra/plinth/pkg/internal/store"
	"github.com/plinth-infra/plinth/pkg/spec"
)

// dryRun says what a teardown would delete and keep, and what would block it.
func (m *Manager) dryRun(ctx context.Context, r spec.TeardownRequest, pace manifest.Pace) (spec.Plan, error) {
	plan := spec.Plan{InfraID: r.InfraID}
	record, err := m.get(ctx, r.InfraID)
	if err != nil {
		return plan, err
	}
	if problems := m.teardownAccessProblems(r, record); problems != nil {
		return plan, problems
	}
	pending, err := m.cancellable(ctx, record, r, m.Clock.Now())
	if err != nil {
		return plan, err
	}
	switch {
	case len(pending) > 0:
		plan.Warnings = refusal("", spec.ReasonSuperseded,
			"the request for %s is not admitted yet, and the teardown would cancel it", r.InfraID)
		return plan, nil
	case !m.isVisible(record) && r.IgnoreNotFound:
		return plan, nil
	case !m.isVisible(record) || r.UID != "" && r.UID != record.UID:
		return plan, notFound(r.InfraID)
	case releaseProblems(record, r) != nil:
		return plan, releaseProblems(record, r)
	case r.Release:
		return planRelease(record), nil
	case record.Phase == spec.PhaseDeleted && !deletesKeptData(record, r):
		plan.Kept, plan.KeptCount = record.Kept, record.KeptCount
		return plan, nil
	}
	if pace == manifest.PaceBulk {
		return m.planInBulk(ctx, record.Request, func(ctx context.Context) (spec.Plan, error) {
			return m.planTeardown(ctx, record, r)
		})
	}
	return m.planTeardown(ctx, record, r)
}

// planTeardown looks at the cloud for a teardown that would be started.
func (m *Manager) planTeardown(ctx context.Context, record store.Record, r spec.TeardownRequest) (spec.Plan, error) {
	plan := spec.Plan{InfraID: r.InfraID}
	if record.Protected() { // The plan still lists what would go once protection is lifted.
		plan.Problems = protected(r.InfraID)
	}
	plan.PricesDate = cloudOf(record.Request).PricesDate
	planCost(&plan, record, 0)
	r.Trigger = ""
	record.Teardown = new(wantedTeardown(record, r, m.Clock.Now()))
	env := m.newEnv(record, manifest.ReviewStep, nil)
	leftovers, err := m.inspect(ctx, env, record.Head, manifest.ReviewStep.Survey)
	if err != nil {
		return plan, err
	}
	plan.Problems, plan.Warnings = append(plan.Problems, blockersOf(leftovers)...), env.Warnings()
	plan.Kept, plan.KeptCount = keptOf(leftovers)
	for _, resource := range leftovers.With(engine.Removed) {
		plan.Changes = append(plan.Changes, spec.Change{Action: spec.ActionDelete, Resource: resource})
	}
	err = m.planChanges(ctx, manifest.ReviewStep, record, m.Provider.Desired(record.Head).All().Unwanted(), &plan)
	// What another's resource holds is never deleted.
	plan.Changes = slices.DeleteFunc(plan.Changes, func(c spec.Change) bool {
		return c.Key != "" && slices.ContainsFunc(leftovers, func(l engine.Leftover) bool {
			return l.Key == c.Key && l.ID == c.ID
		})
	})
	return plan, err
}
