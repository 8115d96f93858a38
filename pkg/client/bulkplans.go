package client

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/plinth-infra/plinth/internal/manifest"
	"github.com/plinth-infra/plinth/pkg/internal/cloud"
	"github.com/plinth-infra/plinth/pkg/spec"
)

const (
	// plansAtOnce keeps a large fleet within the functions' concurrency, and plansInOnePlace within a bucket's burst.
	plansAtOnce     = 64
	plansInOnePlace = 12
	// planAttempts is how often a plan is asked for while its trouble may pass.
	planAttempts = 3
	// limitsUsed is the share of the rate limits that the plans take.
	limitsUsed = 0.95
)

// bulkPlan is one foundation's plan among many, whether of a repair or of a teardown.
type bulkPlan = DriftResult

// planMany makes a plan for each foundation, as fast as the rate limits of their accounts allow. The results are in
// the order of the foundations. progress may be nil, and is called with each result, one call at a time.
func (c *Client) planMany(
	ctx context.Context, foundations []spec.Summary, query func(spec.Summary) manifest.Query, progress func(bulkPlan),
) []bulkPlan {
	run := &bulkRun{
		Client: c, query: query, progress: progress,
		slots: make(chan struct{}, plansAtOnce), repaid: map[string]time.Time{},
	}
	results, lanes := make([]bulkPlan, len(foundations)), map[[4]string][]*bulkPlan{}
	for i, f := range foundations {
		results[i].Foundation = f
		alike := [4]string{f.Account, f.NetworkAccount, f.Region, string(f.Target)}
		lanes[alike] = append(lanes[alike], &results[i])
	}
	var work sync.WaitGroup
	for _, lane := range lanes {
		work.Go(func() { run.planLane(ctx, lane) })
	}
	work.Wait()
	return results
}

// bulkRun spaces plans by what they take of the rate limits. Each plan reports that afterwards, and is expected to
// take as much as the last one of the same target in the same place.
type bulkRun struct {
	*Client
	query    func(spec.Summary) manifest.Query
	progress func(bulkPlan)
	slots    chan struct{}

	mu sync.Mutex
	// repaid is when each rate limit will have made up for the plans that have been started.
	repaid map[string]time.Time
}

// load is a plan's RateLimitSeconds.
type load = map[string]float64

// planLane plans foundations that are alike. The first goes alone, since nothing is known of its load.
func (r *bulkRun) planLane(ctx context.Context, lane []*bulkPlan) {
	var last atomic.Pointer[load]
	last.Store(&load{})
	var plans errgroup.Group
	plans.SetLimit(plansInOnePlace)
	for i, result := range lane {
		plans.Go(func() error {
			if took := r.plan(ctx, result, *last.Load()); took != nil {
				last.Store(&took)
			}
			return nil
		})
		if i == 0 {
			_ = plans.Wait() // Each result has its own error.
		}
	}
	_ = plans.Wait()
}

// plan fills in a result, and returns its plan's load if that is known.
func (r *bulkRun) plan(ctx context.Context, result *bulkPlan, expected load) (took load) {
	query := r.query(result.Foundation)
	query.Pace = manifest.PaceBulk
	for attempt := 1; ; attempt++ {
		if result.Err = r.awaitTurn(ctx, expected); result.Err != nil {
			return nil
		}
		began := time.Now()
		result.Plan, result.Err = r.Client.plan(ctx, query)
		<-r.slots
		if took, result.Plan.RateLimitSeconds = result.Plan.RateLimitSeconds, nil; took != nil {
			r.correct(expected, took, began)
		}
		if attempt == planAttempts || !mayPass(result) || ctx.Err() != nil {
			break
		}
		_ = (cloud.SystemClock{}).Sleep(ctx, cloud.Backoff(attempt, time.Second, 5*time.Second)) // The next one tells.
	}
	if r.progress != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.progress(*result)
	}
	return took
}

// mayPass reports whether asking again may give a better answer.
func mayPass(result *bulkPlan) bool {
	if _, refused := errors.AsType[spec.Problems](result.Err); result.Err != nil {
		return !refused && !isPermanent(result.Err)
	}
	return result.Plan.Problems.Retryable() && result.Plan.Problems.Has(spec.ReasonBusy)
}

// awaitTurn returns once the limits have room for a plan with the load, which then has a slot. No turn is booked
// ahead, since a plan that waits for one limit would then keep others from the rest.
func (r *bulkRun) awaitTurn(ctx context.Context, l load) error {
	for ctx.Err() == nil {
		r.slots <- struct{}{}
		pause := r.book(l)
		if pause == 0 {
			return nil
		}
		<-r.slots
		_ = (cloud.SystemClock{}).Sleep(ctx, pause) // The loop sees an ended context.
	}
	return ctx.Err()
}

// book takes a load if the limits have made up for the earlier ones. If not, it returns how long that will take.
func (r *bulkRun) book(l load) (pause time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for limit := range l {
		pause = max(pause, time.Until(r.repaid[limit]))
	}
	if pause == 0 {
		for limit, seconds := range l {
			r.take(limit, seconds)
		}
	}
	return pause
}

// correct puts a plan's real load, which has been spread over the time since it began, in the place of the booked one.
func (r *bulkRun) correct(booked, took load, began time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for limit, seconds := range took {
		r.repaid[limit] = cmp.Or(r.repaid[limit], began).Add(refillTime(seconds - booked[limit]))
	}
}

// take lets a limit that has been idle make up for a moment of that, so that late starts do not add up.
func (r *bulkRun) take(limit string, seconds float64) {
	from := slices.MaxFunc([]time.Time{r.repaid[limit], time.Now().Add(-time.Second / 2)}, time.Time.Compare)
	r.repaid[limit] = from.Add(refillTime(seconds))
}

func refillTime(seconds float64) time.Duration {
	return time.Duration(seconds / limitsUsed * float64(time.Second))
}
