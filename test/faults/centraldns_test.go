package faults

import (
	"slices"
	"strings"
	"testing"

	"github.com/plinth-infra/plinth/pkg/spec"
	h "github.com/plinth-infra/plinth/test/harness"
)

// centralDNS has its private zone in the network account, so that every zone in the cluster account is public.
func centralDNS() []Scenario {
	all := both("central-dns", func(w *h.World) spec.Request {
		r := h.ZonesWithVPC.Request("alder")
		r.Target, r.Network.Egress, r.Network.VPCEndpoints = spec.TargetGeneric, spec.EgressPublic, []string{}
		return w.CentralDNS(r)
	})
	for i := range all {
		all[i].DNSOnly, all[i].Afterwards = []string{h.DNSAccount}, (*h.World).WantNothingDangled
	}
	return all
}

// The delegation has gone by the time that the zone's deletion is denied, so the apply has to write it again.
func TestAnApplyDelegatesAgainToAZoneThatCouldNotBeDeleted(t *testing.T) {
	scenarios := centralDNS()
	s := Prepare(t, scenarios[slices.IndexFunc(scenarios, func(s Scenario) bool { return s.Teardown })])
	i := slices.IndexFunc(s.Points, func(p Point) bool {
		return p.Action == "DeleteHostedZone" && strings.Contains(p.Principal, h.ClusterAccount)
	})
	if result := s.Try(t, Trial{Point: s.Points[i], Effect: "deny", Again: true}); !result.Reached ||
		len(result.Findings) > 0 {
		t.Errorf("the trial's result is %+v", result)
	}
}
