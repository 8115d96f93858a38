package client

import (
	"context"

	"github.com/plinth-infra/plinth/internal/manifest"
	"github.com/plinth-infra/plinth/pkg/spec"
)

// DriftResult is one foundation's result of [Client.DriftAll].
type DriftResult struct {
	Foundation spec.Summary
	// Plan and Err are what [Client.Drift] returns.
	Plan spec.Plan
	Err  error
}

// DriftAll is [Client.Drift] for many foundations, as fast as the rate limits of their accounts allow. The results are
// in the order of the foundations. progress may be nil, and is called with each result, one call at a time.
func (c *Client) DriftAll(ctx context.Context, foundations []spec.Summary, progress func(DriftResult)) []DriftResult {
	query := func(f spec.Summary) manifest.Query { return manifest.Query{Drift: f.InfraID} }
	return c.planMany(ctx, foundations, query, progress)
}
