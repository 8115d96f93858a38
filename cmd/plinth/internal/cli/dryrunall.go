package cli

import (
	"context"
	"fmt"

	"github.com/plinth-infra/plinth/cmd/plinth/internal/display"
	"github.com/plinth-infra/plinth/pkg/client"
	"github.com/plinth-infra/plinth/pkg/spec"
)

// plannedDestruction is the result of destroy --dry-run for one of several foundations.
type plannedDestruction struct {
	destruction
	Changes []spec.Change `json:"changes"`
}

// dryRunAll shows what the teardown of each foundation would do, and ends as destroying them would.
func (a *app) dryRunAll(
	ctx context.Context, c *client.Client, foundations []spec.Summary, request spec.TeardownRequest,
) error {
	forecasts := c.PlanDestroyAll(ctx, foundations, client.PlanDestroyAllOptions{
		Force: request.Force, DeleteData: request.DeleteData, Progress: a.notePlanned,
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	documents, counts := make([]plannedDestruction, len(forecasts)), map[client.DestroyOutcome]int{}
	for i, f := range forecasts {
		d := destruction{
			Summary: f.Foundation, Result: f.Outcome, Problems: append(spec.Problems{}, f.Plan.Problems...),
			Warnings: f.Plan.Warnings, Kept: f.Plan.Kept, KeptCount: f.Plan.KeptCount,
		}
		if f.Err != nil {
			d.Problems = endingOf(ctx, f.Err).status.Problems
		}
		documents[i] = plannedDestruction{destruction: d, Changes: append([]spec.Change{}, f.Plan.Changes...)}
		counts[f.Outcome]++
	}
	err := answer(a, documents, func(documents []plannedDestruction) {
		for i, d := range documents {
			a.out.Linef("== %s %s.", d.InfraID, forecastWords(forecasts[i]))
			a.out.Problems(d.Problems)
			if plan := forecasts[i].Plan; len(plan.Changes)+len(plan.Kept)+len(plan.Warnings) > 0 {
				a.out.Plan(plan)
			}
			a.out.Linef("")
		}
		a.showChosen(a.out, foundations, counts[client.Destroyed], counts[client.PassedOver])
	})
	if failed := counts[client.NotDestroyed]; err == nil && failed > 0 {
		all := display.Count(len(forecasts), "foundation")
		return &ending{exit: exitFailed, headline: fmt.Sprintf("%d of %s would not be deleted.", failed, all)}
	}
	return err
}

// forecastWords says what would become of a foundation, in words that follow its infra ID.
func forecastWords(f client.DestroyForecast) string {
	switch {
	case f.Err != nil:
		return "could not be planned"
	case f.Outcome == client.NotDestroyed:
		return "would be blocked"
	case f.Outcome == client.PassedOver:
		return "is protected, and would be passed over"
	case f.Outcome == client.AlreadyGone:
		return "has gone"
	default:
		return "would be deleted"
	}
}
