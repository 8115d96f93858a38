package lifecycle

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/plinth-infra/plinth/pkg/client"
	"github.com/plinth-infra/plinth/pkg/sandbox"
	"github.com/plinth-infra/plinth/pkg/spec"
	h "github.com/plinth-infra/plinth/test/harness"
)

const addressQuota = "L-0263D0A3"

func submit(w *h.World, n int, request func(name string) spec.Request) []client.Execution {
	started := make(chan client.Execution)
	for i := range n {
		go func() { started <- h.Must(w.Client.Submit(w.Ctx, request(fmt.Sprint("ci", i)))) }()
	}
	executions := make([]client.Execution, n)
	for i := range executions {
		executions[i] = <-started
	}
	return executions
}

// outcomes counts the phases that executions end in, and collects their problems.
func outcomes(w *h.World, executions []client.Execution) (phases map[spec.Phase]int, problems spec.Problems) {
	phases = map[spec.Phase]int{}
	for _, e := range executions {
		status, _ := w.Quietly(e, nil) // the status tells of a failure too
		phases[status.Phase]++
		problems = append(problems, status.Problems...)
	}
	return phases, problems
}

// threeAddresses is a foundation with three NAT gateways and little else.
func threeAddresses(name string) spec.Request {
	r := h.Small(name)
	r.Network.Egress, r.Network.Zones.Count = spec.EgressNAT, 3
	return r
}

func TestTwoCannotBothTakeTheLastAddresses(t *testing.T) {
	for _, o := range []sandbox.Options{h.Instant(), h.Real(1), h.Real(2)} {
		h.RunBare(t, o, func(w *h.World) {
			w.Check(w.SetQuota(h.ClusterAccount, addressQuota, 5))
			phases, problems := outcomes(w, submit(w, 2, threeAddresses))
			h.Equal(w, "outcomes", phases, map[spec.Phase]int{spec.PhaseReady: 1, spec.PhaseRejected: 1})
			w.WantMentions(problems, "Elastic IPs", addressQuota)
			for _, c := range w.Calls() {
				if c.Error == "AddressLimitExceeded" {
					t.Errorf("%s ran into the quota", c.Action)
				}
			}
		})
	}
}

// The second comes while the first has made none, some or all of its addresses, which must count once.
func TestTwoThatFitExactlyBothPass(t *testing.T) {
	for _, later := range []time.Duration{0, 600 * time.Millisecond, time.Second, 30 * time.Second} {
		h.RunBare(t, h.Real(3), func(w *h.World) {
			w.Check(w.SetQuota(h.ClusterAccount, addressQuota, 6))
			first := h.Must(w.Client.Submit(w.Ctx, threeAddresses("alder")))
			time.Sleep(later)
			phases, problems := outcomes(w, []client.Execution{
				first, h.Must(w.Client.Submit(w.Ctx, threeAddresses("birch"))),
			})
			h.Equal(w, fmt.Sprint("outcomes ", later, " apart: ", problems), phases,
				map[spec.Phase]int{spec.PhaseReady: 2})
		})
	}
}

func TestAQueueNeitherFailsNorStarvesATeardown(t *testing.T) {
	const queued = 25
	h.RunBare(t, h.Real(4), func(w *h.World) {
		w.RaiseQuotas(h.NetworkAccount, h.ClusterAccount)
		// Without NAT gateways a teardown takes seconds, so that any wait in the queue shows.
		request := func(name string) spec.Request {
			r := h.ZonesInCluster.Request(name)
			r.Network.Egress = spec.EgressPublic
			return r
		}
		w.Apply(request("alder"))
		time.Sleep(time.Minute)
		executions := submit(w, queued, request)
		time.Sleep(10 * time.Second)
		w.Destroy(h.InfraID)
		// A teardown that had queued behind them for IAM would end after all their roles were made.
		waiting := h.Must(w.Client.List(w.Ctx, client.ListOptions{Phase: spec.PhaseProvisioning})).Foundations
		if len(waiting) < queued/3 {
			t.Errorf("the teardown ended when only %d of %d provisions still waited", len(waiting), queued)
		}
		phases, problems := outcomes(w, executions)
		h.Equal(w, fmt.Sprint("outcomes: ", problems), phases, map[spec.Phase]int{spec.PhaseReady: queued})
	})
}

// buildFleetWithRoles builds HyperShift foundations without NAT gateways, and lets the rate limits recover.
func buildFleetWithRoles(w *h.World, n int) {
	w.RaiseQuotas(h.ClusterAccount)
	built, problems := outcomes(w, submit(w, n, func(name string) spec.Request {
		r := h.OneAccount.Request(name)
		r.Network.Egress = spec.EgressPublic
		return r
	}))
	h.Equal(w, fmt.Sprint("outcomes: ", problems), built, map[spec.Phase]int{spec.PhaseReady: n})
	time.Sleep(time.Minute)
}

func TestQueuedTeardownsKeepToIAMsRate(t *testing.T) {
	const n = 8
	h.RunBare(t, h.Real(1), func(w *h.World) {
		buildFleetWithRoles(w, n)
		calls := w.CloudCalls(func() {
			var executions []client.Execution
			for _, f := range h.Must(w.Client.List(w.Ctx, client.ListOptions{})).Foundations {
				executions = append(executions,
					h.Must(w.Client.Destroy(w.Ctx, spec.TeardownRequest{InfraID: f.InfraID})))
			}
			phases, problems := outcomes(w, executions)
			h.Equal(w, fmt.Sprint("outcomes: ", problems), phases, map[spec.Phase]int{spec.PhaseDeleted: n})
		})
		wantFewThrottledByIAM(w, calls)
	})
}

func wantFewThrottledByIAM(w *h.World, calls []sandbox.Call) {
	calls = slices.DeleteFunc(calls, func(c sandbox.Call) bool { return c.Service != "iam" })
	all := len(calls)
	throttled := len(slices.DeleteFunc(calls, func(c sandbox.Call) bool { return c.Error != "Throttling" }))
	if all == 0 || throttled > all/20 {
		w.T.Errorf("IAM throttled %d of %d calls", throttled, all)
	}
}

// Someone else's load uses up IAM's tokens for a while, so that admissions miss their turns.
func TestAdmissionsThatWereThrottledQueueAgain(t *testing.T) {
	const queued = 12
	h.RunBare(t, h.Real(5), func(w *h.World) {
		w.RaiseQuotas(h.ClusterAccount)
		w.Check(w.AddFault(sandbox.Fault{Service: "iam", Action: "GetAccountSummary", Effect: "throttle", Times: -1}))
		executions := submit(w, queued, h.OneAccount.Request)
		time.Sleep(30 * time.Second)
		w.ClearFaults()
		time.Sleep(90 * time.Second)
		h.Equal(w, "admitted", len(h.Must(w.Client.List(w.Ctx, client.ListOptions{})).Foundations), queued)
		phases, problems := outcomes(w, executions)
		h.Equal(w, fmt.Sprint("outcomes: ", problems), phases, map[spec.Phase]int{spec.PhaseReady: queued})
	})
}

func TestAdmissionWaitsForRoomToReserve(t *testing.T) {
	h.RunBare(t, h.Instant(), func(w *h.World) {
		db := dynamodb.NewFromConfig(w.Admin(sandbox.ControlAccount))
		fill := func(bytes int) {
			text := func(s string) types.AttributeValue { return &types.AttributeValueMemberS{Value: s} }
			h.Must(db.PutItem(w.Ctx, &dynamodb.PutItemInput{
				TableName: new("plinth"), Item: map[string]types.AttributeValue{
					"pk": text("reserved#" + h.ClusterAccount), "sk": text("-"),
					"others": text(strings.Repeat("x", bytes)),
				},
			}))
		}
		fill(400*1024 - 100)
		e := h.Must(w.Client.Submit(w.Ctx, h.Small("alder")))
		w.WantNoChanges(func() { time.Sleep(10 * time.Second) })
		fill(1)
		phases, problems := outcomes(w, []client.Execution{e})
		h.Equal(w, fmt.Sprint("outcome: ", problems), phases, map[spec.Phase]int{spec.PhaseReady: 1})
	})
}

func TestListAndSweepReadInProportion(t *testing.T) {
	h.RunBare(t, h.Instant(), func(w *h.World) {
		for _, reading := range w.Readings(500) {
			if !reading.Proportional() {
				t.Errorf("%+v", reading)
			}
		}
	})
}
