package client

import (
	"context"
	"errors"
	"slices"

	"github.com/plinth-infra/plinth/internal/manifest"
	"github.com/plinth-infra/plinth/pkg/spec"
)

// PlanDestroyAllOptions hold for each dry run of [Client.PlanDestroyAll].
type PlanDestroyAllOptions struct {
	// Force and DeleteData are those of a [spec.TeardownRequest].
	Force, DeleteData bool
	// Progress is called after each dry run with how many are done, and how many there are. Calls do not overlap.
	Progress func(done, all int)
}

// DestroyForecast is one foundation's result of [Client.PlanDestroyAll].
type DestroyForecast struct {
	Foundation spec.Summary
	// Outcome is the one that [Client.DestroyAll] would report once the teardown has ended.
	Outcome DestroyOutcome
	// Plan is empty if the foundation would be passed over or has gone.
	Plan spec.Plan
	// Err is set if the dry run was refused or gave no answer. The outcome is then NotDestroyed.
	Err error
}

// PlanDestroyAll is the dry run of [Client.DestroyAll], as fast as the rate limits of the accounts allow. A foundation
// does not count as blocked by another of them that would go. The results are in the order of the foundations.
func (c *Client) PlanDestroyAll(
	ctx context.Context, foundations []spec.Summary, o PlanDestroyAllOptions,
) []DestroyForecast {
	forecasts := make([]DestroyForecast, len(foundations))
	var toPlan []spec.Summary
	var places []int
	for i, f := range foundations {
		forecasts[i].Foundation = f
		if forecasts[i].Outcome, forecasts[i].Err = outcomeWithoutTeardown(f); forecasts[i].Outcome == "" {
			toPlan, places = append(toPlan, f), append(places, i)
		}
	}
	query := func(f spec.Summary) manifest.Query {
		return manifest.Query{DryRun: encode(teardownOf(f, o.Force, o.DeleteData))}
	}
	done := 0
	plans := c.planMany(ctx, toPlan, query, func(bulkPlan) {
		if done++; o.Progress != nil {
			o.Progress(done, len(toPlan))
		}
	})
	for i, p := range plans {
		forecasts[places[i]] = forecastOf(p)
	}
	liftPassingBlockers(forecasts)
	return forecasts
}

func forecastOf(p bulkPlan) DestroyForecast {
	forecast := DestroyForecast{Foundation: p.Foundation}
	switch refusal, _ := errors.AsType[spec.Problems](p.Err); {
	case refusal.Has(spec.ReasonNotFound):
		forecast.Outcome = AlreadyGone
	case p.Err != nil:
		forecast.Outcome, forecast.Err = NotDestroyed, p.Err
	case p.Plan.Problems.Has(spec.ReasonProtected):
		forecast.Outcome = PassedOver
	case len(p.Plan.Problems) > 0:
		forecast.Outcome, forecast.Plan = NotDestroyed, p.Plan
	default:
		forecast.Outcome, forecast.Plan = Destroyed, p.Plan
	}
	return forecast
}

// liftPassingBlockers plays the rounds of DestroyAll. A lender is tried again once its borrower has gone, and is then
// blocked neither by the borrower nor by what went with it.
func liftPassingBlockers(forecasts []DestroyForecast) {
	goneFoundations, goneResources := map[string]bool{}, map[string]bool{}
	isGoneFoundation := func(p spec.Problem) bool {
		return p.Reason == spec.ReasonBlocked && goneFoundations[p.Resource]
	}
	isGone := func(p spec.Problem) bool {
		return isGoneFoundation(p) || p.Reason == spec.ReasonBlocked && goneResources[p.Resource]
	}
	for lifted := true; lifted; {
		for _, f := range forecasts {
			if f.Outcome == Destroyed {
				goneFoundations[f.Foundation.InfraID] = true
				for _, deletion := range f.Plan.Deletions() {
					goneResources[deletion.ID] = true
				}
			}
		}
		lifted = false
		for i := range forecasts {
			if f := &forecasts[i]; slices.ContainsFunc(f.Plan.Problems, isGoneFoundation) {
				f.Plan.Problems, lifted = slices.DeleteFunc(f.Plan.Problems, isGone), true
				if len(f.Plan.Problems) == 0 {
					f.Outcome = Destroyed
				}
			}
		}
	}
}
