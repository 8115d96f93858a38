package lifecycle

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/plinth-infra/plinth/internal/manifest"
	"github.com/plinth-infra/plinth/pkg/internal/cloud"
	"github.com/plinth-infra/plinth/pkg/internal/engine"
	"github.com/plinth-infra/plinth/pkg/internal/store"
	"github.com/plinth-infra/plinth/pkg/spec"
)

// drift plans a repair. Unlike in a plan, an unknown foundation is an error.
func (m *Manager) drift(ctx context.Context, infraID string, pace manifest.Pace) (spec.Plan, error) {
	record, err := m.get(ctx, infraID)
	if err != nil {
		return spec.Plan{}, err
	}
	if !exists(record) {
		return spec.Plan{}, notFound(infraID)
	}
	if problems := m.foreignProblems(record); problems != nil {
		return spec.Plan{}, problems
	}
	repair := spec.Submission{Request: spec.Request{InfraID: infraID}, Repair: true}
	switch pace {
	case manifest.PaceBulk:
		return m.planInBulk(ctx, record.Request, func(ctx context.Context) (spec.Plan, error) {
			return m.plan(ctx, repair)
		})
	case manifest.PaceBackground:
		return m.planInBackground(ctx, record, repair)
	default:
		return m.plan(ctx, repair)
	}
}

// planInBulk makes one of many plans. It keeps to the rate limits, and reports what it took of them.
func (m *Manager) planInBulk(
	ctx context.Context, r spec.Request, makePlan func(context.Context) (spec.Plan, error),
) (spec.Plan, error) {
	ctx, tally := cloud.WithTally(m.pacedReads(ctx, r, 1, 0.5))
	plan, err := makePlan(ctx)
	plan.RateLimitSeconds = refillSeconds(tally.Calls(), r.Region, m.Provider.ReadLimits())
	return plan, err
}

// planInBackground plans at a third of the rate limits, and gives up as soon as an admission begins in one of the
// foundation's accounts. The error is then a refusal with the reason Superseded.
func (m *Manager) planInBackground(
	ctx context.Context, record store.Record, repair spec.Submission,
) (spec.Plan, error) {
	ctx, cancel := context.WithCancelCause(m.pacedReads(ctx, record.Request, 1.0/3, 0.05))
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel(nil)
	watching.Go(func() {
		for m.Clock.Sleep(ctx, 500*time.Millisecond) == nil {
			admitting, _ := m.admittingAccounts(ctx) // The next look tries again.
			if slices.ContainsFunc(cloudOf(record.Request).Accounts(record.Request),
				func(account string) bool { return admitting[account] }) {
				cancel(refusalForNow("", spec.ReasonSuperseded, "the check gave way to an admission; try again later"))
			}
		}
	})
	plan, err := m.plan(ctx, repair)
	if err == nil && len(plan.Problems) > 0 && len(plan.Changes) == 0 && m.placeProblems(record.Request) == nil {
		// What stops a repair, such as a full quota, must not hide that one is needed.
		var changes spec.Plan
		err = m.planChanges(ctx, manifest.ReviewStep, record, m.Provider.Desired(record.Head).All(), &changes)
		plan.Changes = changes.Changes
	}
	return plan, cmp.Or(context.Cause(ctx), err)
}

// admittingAccounts returns the accounts of the new foundations whose admission runs, and is not queued.
func (m *Manager) admittingAccounts(ctx context.Context) (map[string]bool, error) {
	pending, err := m.Store.PendingAdmissions(ctx)
	accounts := map[string]bool{}
	for _, p := range pending {
		// An older one only waits for an identical request, which may wait for a person.
		runs := p.QueuedFor == "" && m.Clock.Now().Sub(p.Started) < admitWithin
		for _, account := range cloudOf(p.Request).Accounts(p.Request) {
			accounts[account] = accounts[account] || runs
		}
	}
	return accounts, err
}

// pacedReads keeps a plan to a share of the rate and of the burst of each bucket that a whole service draws on.
func (m *Manager) pacedReads(ctx context.Context, r spec.Request, rate, burst float64) context.Context {
	for _, account := range cloudOf(r).Accounts(r) {
		for _, limit := range m.Provider.ReadLimits() {
			if !limit.PerAction {
				ctx = cloud.Paced(ctx, account, limit.Service, rate*limit.Rate, max(int(burst*limit.Burst), 1))
			}
		}
	}
	return ctx
}

// refillSeconds returns how long each bucket takes to make up for the calls.
func refillSeconds(calls map[cloud.Call]int, region string, limits []engine.ReadLimit) map[string]float64 {
	seconds := map[string]float64{}
	for call, n := range calls {
		service, _, _ := strings.Cut(call.Action, ":")
		i := slices.IndexFunc(limits, func(l engine.ReadLimit) bool { return l.Service == service })
		if i < 0 {
			continue
		}
		bucket := call.Account + "/" + service
		if limits[i].PerAction {
			bucket = call.Account + "/" + call.Action
		}
		if !limits[i].Global {
			bucket += "/" + region
		}
		seconds[bucket] += float64(n) / limits[i].Rate
	}
	return seconds
}
