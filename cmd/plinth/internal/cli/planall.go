package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/plinth-infra/plinth/cmd/plinth/internal/display"
	"github.com/plinth-infra/plinth/pkg/client"
	"github.com/plinth-infra/plinth/pkg/spec"
)

// foundationPlan is the result of plan for one of several foundations.
type foundationPlan struct {
	planDocument
	// PassedOver is the phase of a foundation that has no plan, because an execution is changing it.
	PassedOver spec.Phase `json:"passedOver,omitempty"`
}

// plansSeveral reports whether plan's command line chooses foundations. Without a file or an ID, the flags that
// could also be a request's choose too, unless other flags of a request are given.
func plansSeveral(chosen *selector, all bool, from *source, args []string) (bool, error) {
	given := chosen.given()
	ownFlag := slices.IndexFunc(given, func(name string) bool { return !slices.Contains(from.flags.Names(), name) })
	describesOne := len(args) > 0 || from.file != "" ||
		slices.ContainsFunc(from.flags.Names(), func(name string) bool { return !slices.Contains(given, name) })
	switch {
	case describesOne && all:
		return false, usagef("--all plans the foundations that exist; leave out the ID, the file and a request's flags")
	case describesOne && ownFlag >= 0:
		return false, usagef("--%s chooses among the foundations that exist; leave out the ID, the file and a "+
			"request's flags, or see the flags for a request with plinth plan --help", given[ownFlag])
	}
	return !describesOne && (all || len(given) > 0), nil
}

// isChanging reports whether a plan would only show an execution's work half done.
func isChanging(f spec.Summary) bool {
	return f.Phase != spec.PhaseReady && f.Phase != spec.PhaseFailed
}

// planAll shows the drift of the chosen foundations.
func (a *app) planAll(ctx context.Context, chosen *selector, check bool) error {
	c, err := a.connect(ctx)
	if err != nil {
		return err
	}
	selection, err := a.selectLive(ctx, c, chosen)
	if err != nil {
		return err
	}
	if len(selection.Foundations)+len(selection.Warnings) == 0 && len(chosen.given()) > 0 {
		return chosen.noMatch("")
	}
	settled := slices.DeleteFunc(slices.Clone(selection.Foundations), isChanging)
	done, tally := 0, display.PlanTally{PassedOver: len(selection.Foundations) - len(settled)}
	results := c.DriftAll(ctx, settled, func(client.DriftResult) {
		done++
		a.notePlanned(done, len(settled))
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	plans := []foundationPlan{}
	for _, f := range selection.Foundations {
		plan := foundationPlan{PassedOver: f.Phase}
		if !isChanging(f) {
			if plan.PassedOver = changingByNow(ctx, c, results[0]); plan.PassedOver != "" {
				tally.PassedOver++
			} else {
				plan.planDocument = countPlan(ctx, results[0], &tally)
			}
			results = results[1:]
		}
		plan.InfraID, plan.UID = f.InfraID, cmp.Or(plan.UID, f.UID)
		plan.Changes = append([]spec.Change{}, plan.Changes...)
		plan.Problems = append(spec.Problems{}, plan.Problems...)
		plans = append(plans, plan)
	}
	if err := answer(a, plans, func(plans []foundationPlan) { a.showPlans(plans, tally) }); err != nil {
		return err
	}
	all := display.Count(len(plans)+len(selection.Warnings), "foundation")
	switch unplanned := tally.Unplanned + len(selection.Warnings); {
	case unplanned > 0:
		return &ending{exit: exitFailed, headline: fmt.Sprintf("%d of %s could not be planned.", unplanned, all)}
	case tally.Refused > 0:
		headline := fmt.Sprintf("An apply would be refused for %d of %s.", tally.Refused, all)
		return &ending{exit: exitRefused, headline: headline}
	case check && tally.Changing > 0:
		headline := fmt.Sprintf("An apply would make changes for %d of %s.", tally.Changing, all)
		return &ending{exit: exitChanges, headline: headline}
	default:
		return nil
	}
}

// notePlanned shows now and then that a long run of plans goes on.
func (a *app) notePlanned(done, all int) {
	if done%50 == 0 {
		a.err.Notef("%d of %d are planned.", done, all)
	}
}

// changingByNow returns the phase of a foundation whose plan shows an execution's work or a successor, and not drift.
// In a long run, some foundations expire or are replaced between the listing and their turn.
func changingByNow(ctx context.Context, c *client.Client, r client.DriftResult) spec.Phase {
	if r.Err == nil && r.Plan.UID == r.Foundation.UID && len(r.Plan.Problems)+len(r.Plan.Changes) == 0 {
		return ""
	}
	now, err := c.Status(ctx, r.Foundation.UID)
	if err != nil || !isChanging(now.Summary()) && now.Reason == "" { // Only a teardown gives a reason.
		return ""
	}
	return now.Phase
}

// countPlan adds a result to the tally, and returns its document.
func countPlan(ctx context.Context, r client.DriftResult, tally *display.PlanTally) planDocument {
	document := planDocument{Plan: r.Plan}
	switch problems, _ := errors.AsType[spec.Problems](r.Err); {
	case problems.Has(spec.ReasonNotFound): // It was deleted meanwhile.
		document.Warnings = problems
		tally.PassedOver++
	case r.Err != nil:
		document.Problems = endingOf(ctx, r.Err).status.Problems
		tally.Unplanned++
	case len(r.Plan.Problems) > 0:
		document.Phase = spec.PhaseRejected
		tally.Refused++
	case len(r.Plan.Fields)+len(r.Plan.Changes) > 0:
		tally.Changing++
	default:
		tally.InSync++
	}
	return document
}

// showPlans writes the plans that have something to say.
func (a *app) showPlans(plans []foundationPlan, tally display.PlanTally) {
	for _, p := range plans {
		switch {
		case p.PassedOver != "":
			a.out.Linef("== %s is %s, and is passed over.", p.InfraID, p.PassedOver)
		case len(p.Problems) > 0:
			a.out.Linef("== %s", p.InfraID)
			a.out.Problems(p.Problems)
		case len(p.Fields)+len(p.Changes) > 0:
			a.out.Linef("== %s", p.InfraID)
			a.out.Plan(p.Plan)
		case len(p.Warnings) > 0:
			a.out.Linef("== %s", p.InfraID)
			a.out.Warnings(p.Warnings)
		default:
			continue
		}
		a.out.Linef("")
	}
	a.out.PlanTally(tally)
}
