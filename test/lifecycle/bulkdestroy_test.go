package lifecycle

import (
	"fmt"
	"slices"
	"testing"

	"github.com/plinth-infra/plinth/pkg/client"
	"github.com/plinth-infra/plinth/pkg/sandbox"
	"github.com/plinth-infra/plinth/pkg/spec"
	h "github.com/plinth-infra/plinth/test/harness"
)

// runClusterOn starts a cluster with the given tag in a foundation's first subnet.
func runClusterOn(w *h.World, status spec.Status, clusterTag string) {
	w.RunCluster(clusterTag, status.Outputs.VPCID, status.Outputs.Subnets[0].ID)
}

// buildLenderAndBorrower builds two foundations in one VPC, and runs a cluster on the borrower.
func buildLenderAndBorrower(w *h.World, lender, borrower string, protectBorrower bool) {
	r := h.Small(borrower)
	r.Network = spec.Network{Subnets: []string{w.Apply(h.Small(lender)).Outputs.Subnets[0].ID}}
	r.ClusterTag, r.Protect = borrower, &protectBorrower
	runClusterOn(w, w.Apply(r), borrower)
}

func TestABulkDryRunAgreesWithTheTeardowns(t *testing.T) {
	for _, force := range []bool{false, true} {
		t.Run(fmt.Sprint("force and data=", force), func(t *testing.T) {
			t.Parallel()
			h.RunBare(t, h.Instant(), func(w *h.World) {
				w.RaiseQuotas(h.ClusterAccount)
				buildLenderAndBorrower(w, "lender", "borrower", false)
				buildLenderAndBorrower(w, "held", "protected", true)
				runClusterOn(w, w.Apply(h.Small("squatted")), "stranger")
				replaced := w.Apply(h.Small("replaced"))
				chosen := h.Must(w.Client.Select(w.Ctx, client.ListOptions{})).Foundations
				w.Destroy(replaced.InfraID)
				w.Apply(h.Small("replaced"))

				var forecasts []client.DestroyForecast
				w.WantNoChanges(func() {
					forecasts = w.Client.PlanDestroyAll(w.Ctx, chosen,
						client.PlanDestroyAllOptions{Force: force, DeleteData: force})
				})
				before := w.Inventory()
				results := w.Client.DestroyAll(w.Ctx, chosen, client.DestroyAllOptions{Force: force, DeleteData: force})

				want := map[string]client.DestroyOutcome{
					"lender": client.Destroyed, "borrower": client.Destroyed, "held": client.NotDestroyed,
					"protected": client.PassedOver, "squatted": client.NotDestroyed, "replaced": client.AlreadyGone,
				}
				if force {
					want["squatted"] = client.Destroyed
				}
				foreseen, happened := map[string]client.DestroyOutcome{}, map[string]client.DestroyOutcome{}
				for i, f := range forecasts {
					w.Check(f.Err)
					foreseen[f.Foundation.Name], happened[f.Foundation.Name] = f.Outcome, results[i].Outcome
				}
				h.Equal(w, "the dry run's outcomes", foreseen, want)
				h.Equal(w, "the teardowns' outcomes", happened, want)
				wantForeseenDeletions(w, forecasts, before)
			})
		})
	}
}

// wantForeseenDeletions checks that exactly those VPCs and parts of clusters have gone which the forecasts list.
func wantForeseenDeletions(w *h.World, forecasts []client.DestroyForecast, before []sandbox.Resource) {
	listed := map[string]bool{}
	for _, f := range forecasts {
		for _, deletion := range f.Plan.Deletions() {
			listed[deletion.ID] = listed[deletion.ID] || f.Outcome == client.Destroyed
		}
	}
	after, gone := w.Inventory(), 0
	for _, r := range before {
		ofCluster := r.Tags["kubernetes.io/cluster/borrower"]+r.Tags["kubernetes.io/cluster/protected"]+
			r.Tags["kubernetes.io/cluster/stranger"] == "owned"
		if !ofCluster && r.Type != "ec2:vpc" {
			continue
		}
		stays := slices.ContainsFunc(after, func(other sandbox.Resource) bool { return other.ID == r.ID })
		if stays == listed[r.ID] {
			w.T.Errorf("%s %s: listed for deletion is %t, and still there is %t", r.Type, r.ID, listed[r.ID], stays)
		}
		if !stays {
			gone++
		}
	}
	if gone == 0 {
		w.T.Error("no VPC and no part of a cluster has gone")
	}
}

func TestManyDryRunsKeepToIAMsRate(t *testing.T) {
	h.RunBare(t, h.Real(1), func(w *h.World) {
		buildFleetWithRoles(w, 8)
		calls := w.CloudCalls(func() {
			chosen := h.Must(w.Client.Select(w.Ctx, client.ListOptions{})).Foundations
			for _, f := range w.Client.PlanDestroyAll(w.Ctx, chosen, client.PlanDestroyAllOptions{}) {
				h.Equal(w, fmt.Sprint("the outcome of ", f.Foundation.Name, ": ", f.Err), f.Outcome, client.Destroyed)
			}
		})
		wantFewThrottledByIAM(w, calls)
	})
}
