package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/plinth-infra/plinth/cmd/plinth/internal/display"
	"github.com/plinth-infra/plinth/pkg/client"
	"github.com/plinth-infra/plinth/pkg/spec"
)

// bulkTeardown is destroy's flags, which hold for each of the chosen foundations.
type bulkTeardown struct {
	request     spec.TeardownRequest
	yes, dryRun bool
	until       client.Until
}

// destruction is the result of destroy for one of several foundations.
type destruction struct {
	spec.Summary
	Result    client.DestroyOutcome `json:"result"`
	Problems  spec.Problems         `json:"problems"`
	Warnings  spec.Problems         `json:"warnings,omitempty"`
	Kept      []spec.Resource       `json:"kept,omitempty"`
	KeptCount int                   `json:"keptCount,omitempty"`
}

// destroyAll shows the chosen foundations, and then tears down those very ones.
func (a *app) destroyAll(ctx context.Context, c *client.Client, chosen *selector, o bulkTeardown) error {
	if chosen.cmd.Flags().Changed("if-uid") {
		return usagef("--if-uid names one foundation; give its ID, or leave the flag out")
	}
	selection, err := a.selectLive(ctx, c, chosen)
	if err != nil {
		return err
	}
	a.noteQueued(ctx, c, chosen, selection.Foundations)
	if len(selection.Foundations)+len(selection.Warnings) == 0 && !o.request.IgnoreNotFound {
		return chosen.noMatch(", or add --ignore-not-found")
	}
	if err := a.destroyChosen(ctx, c, selection.Foundations, o); err != nil || len(selection.Warnings) == 0 {
		return err
	}
	return &ending{exit: exitFailed, headline: fmt.Sprintf("The selection leaves out %s that may match.",
		display.Count(len(selection.Warnings), "damaged record"))}
}

// noteQueued names the requests that match too. They have no uid yet, and the teardowns may make room for them.
func (a *app) noteQueued(ctx context.Context, c *client.Client, chosen *selector, foundations []spec.Summary) {
	o, _ := chosen.options(a.now()) // The foundations were chosen with them.
	if o.Queued = true; len(o.Phases) > 0 {
		return
	}
	queued, err := c.Select(ctx, o)
	if err != nil {
		a.err.Errorf("Queued requests may match too, and cannot be listed: %v", err)
	}
	for _, q := range queued.Foundations {
		// The teardown of a foundation cancels what is queued for its infra ID.
		if !slices.ContainsFunc(foundations, func(f spec.Summary) bool { return f.InfraID == q.InfraID }) {
			a.err.Linef("The request for %s matches too, and stays in the queue. See: %s status %[1]s",
				q.InfraID, a.plinth())
		}
	}
}

func (a *app) destroyChosen(ctx context.Context, c *client.Client, foundations []spec.Summary, o bulkTeardown) error {
	switch {
	case len(foundations) == 0:
		return answer(a, foundations, func([]spec.Summary) {
			a.out.Linef("No foundation matches, so there is nothing to destroy.")
		})
	case o.dryRun:
		return a.dryRunAll(ctx, c, foundations, o.request)
	}
	n := len(slices.DeleteFunc(slices.Clone(foundations), func(f spec.Summary) bool { return f.Protected }))
	a.showChosen(a.err, foundations, n, len(foundations)-n)
	if n > 0 && !o.yes {
		if err := a.confirm(ctx, bulkQuestion(n, foundations, o.request)); err != nil {
			return err
		}
	}
	results := c.DestroyAll(ctx, foundations, client.DestroyAllOptions{
		Force: o.request.Force, DeleteData: o.request.DeleteData, Until: o.until,
		Progress: func(r client.DestroyResult) {
			if ctx.Err() == nil && r.Outcome != client.PassedOver {
				a.err.Notef("%s %s.", r.Foundation.InfraID, wordsFor(r.Outcome, r.Status.Phase))
			}
		},
	})
	return a.reportDestructions(ctx, results)
}

// showChosen lists the foundations, with how many of them a teardown would remove and pass over.
func (a *app) showChosen(p *display.Printer, foundations []spec.Summary, toDestroy, protected int) {
	p.List(foundations, a.now())
	p.Linef("")
	p.Linef("%d to destroy, %d protected and passed over.", toDestroy, protected)
}

func bulkQuestion(n int, foundations []spec.Summary, t spec.TeardownRequest) string {
	question := fmt.Sprintf("Destroy %s with the machines of their clusters", display.Count(n, "foundation"))
	var losingData []string
	for _, f := range foundations {
		if f.DeleteData && !f.Protected {
			losingData = append(losingData, f.InfraID)
		}
	}
	switch {
	case t.DeleteData || len(losingData) == n:
		question += ", their volumes and buckets"
	case losingData != nil:
		question += ", the volumes and buckets of " + strings.Join(losingData, ", ")
	}
	if t.Force {
		question += ", and whatever others put in their VPCs"
	}
	return question + "?"
}

// wordsFor says what became of a foundation, in words that follow its infra ID.
func wordsFor(outcome client.DestroyOutcome, phase spec.Phase) string {
	switch outcome {
	case client.Destroyed:
		return "is Deleted"
	case client.Started:
		return "is being torn down"
	case client.PassedOver:
		return "is protected, and was passed over"
	case client.AlreadyGone:
		return "had gone, and its successor was left alone"
	default:
		return "is not deleted: " + string(cmp.Or(phase, "no answer"))
	}
}

func (a *app) reportDestructions(ctx context.Context, results []client.DestroyResult) error {
	documents, failed := make([]destruction, len(results)), 0
	for i, r := range results {
		d := destruction{Summary: r.Foundation, Result: r.Outcome, Problems: spec.Problems{}}
		if r.Status.UID == r.Foundation.UID {
			d.Summary, d.Warnings = r.Status.Summary(), r.Status.Warnings
			d.Kept, d.KeptCount = r.Status.Kept, r.Status.KeptCount
		}
		if r.Err != nil {
			d.Problems = endingOf(ctx, r.Err).status.Problems
			failed++
		}
		documents[i] = d
	}
	err := answer(a, documents, func(documents []destruction) {
		for i, d := range documents {
			a.out.Linef("%s %s.", d.InfraID, wordsFor(d.Result, results[i].Status.Phase))
			a.out.Problems(d.Problems)
			a.out.Kept(d.Kept, d.KeptCount)
			a.out.Warnings(d.Warnings)
			if len(d.Kept)+len(d.Warnings) > 0 {
				a.out.Linef("")
			}
		}
	})
	switch {
	case err != nil || failed == 0:
		return err
	case ctx.Err() != nil:
		return &ending{exit: exitInterrupted, headline: "Interrupted. The teardowns that had started go on."}
	default:
		return &ending{
			exit:     exitFailed,
			headline: fmt.Sprintf("%d of %s not deleted.", failed, display.Count(len(results), "foundation")),
			advice:   []string{"plinth tries a blocked or failed teardown again by itself."},
		}
	}
}
