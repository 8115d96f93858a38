package harness

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	r53types "github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/plinth-infra/plinth/pkg/sandbox"
	"github.com/plinth-infra/plinth/pkg/spec"
)

// DNSAccount holds the parent zone and the hub VPCs of the scenarios.
const DNSAccount = "333333333333"

// CentralDomain is the name of the parent zone.
const CentralDomain = "corp.example"

// WithDNSAccess returns the options with the stack dns-access in DNSAccount.
func WithDNSAccess(o sandbox.Options) sandbox.Options {
	o.DNSOnly = append(slices.Clone(o.DNSOnly), DNSAccount)
	return o
}

// NewPublicZone makes a public zone, and returns its ID.
func (w *World) NewPublicZone(account, name string) string {
	out := Must(w.Route53(account).CreateHostedZone(w.Ctx, &route53.CreateHostedZoneInput{
		Name: &name, CallerReference: new(fmt.Sprint(name, w.Now().UnixNano())),
	}))
	return strings.TrimPrefix(*out.HostedZone.Id, "/hostedzone/")
}

// NewHub makes a VPC that can resolve private zones.
func (w *World) NewHub(account, region string) spec.HubVPC {
	vpc := Must(w.EC2(account).CreateVpc(w.Ctx, &ec2.CreateVpcInput{CidrBlock: new("10.250.0.0/24")},
		func(o *ec2.Options) { o.Region = region })).Vpc
	return spec.HubVPC{Account: account, VPCID: *vpc.VpcId, Region: region}
}

// CentralDNS makes a parent zone and a hub VPC in DNSAccount, and returns the request with both.
func (w *World) CentralDNS(r spec.Request) spec.Request {
	r.BaseDomain = CentralDomain
	r.DNS.DelegateFrom = spec.ParentZone{Account: DNSAccount, ZoneID: w.NewPublicZone(DNSAccount, CentralDomain)}
	r.DNS.AssociateWith = &[]spec.HubVPC{w.NewHub(DNSAccount, r.Region)}
	w.Settle()
	return r
}

// Delegation returns the parent zone's NS record for a request's domain, or nil.
func (w *World) Delegation(r spec.Request) *r53types.ResourceRecordSet {
	parent, name := r.DNS.DelegateFrom, r.ClusterDomain()+"."
	sets := Must(w.Route53(parent.Account).ListResourceRecordSets(w.Ctx, &route53.ListResourceRecordSetsInput{
		HostedZoneId: &parent.ZoneID, StartRecordName: &name, StartRecordType: r53types.RRTypeNs,
	})).ResourceRecordSets
	if len(sets) == 0 || *sets[0].Name != name || sets[0].Type != r53types.RRTypeNs {
		return nil
	}
	return &sets[0]
}

// wantDelegated checks that the parent zone names just the servers of the foundation's public zone.
func (w *World) wantDelegated(status spec.Status) {
	w.T.Helper()
	r, o := status.Request, status.Outputs
	zone := Must(w.Route53(r.Accounts.Cluster).GetHostedZone(w.Ctx, &route53.GetHostedZoneInput{Id: &o.PublicZoneID}))
	Equal(w, "the public zone's name", *zone.HostedZone.Name, r.ClusterDomain()+".")
	Equal(w, "the name servers in the outputs", o.NameServers, zone.DelegationSet.NameServers)
	var delegatedTo []string
	if record := w.Delegation(r); record != nil {
		for _, server := range record.ResourceRecords {
			delegatedTo = append(delegatedTo, strings.TrimSuffix(*server.Value, "."))
		}
	}
	Equal(w, "the name servers in the parent zone", delegatedTo, zone.DelegationSet.NameServers)
}

// WantNothingDangled checks in the call log that plinth deleted no zone in the cluster account before a change of
// the parent zone, or before that change had spread. The private zones must be in another account.
func (w *World) WantNothingDangled() {
	w.T.Helper()
	const spreads = time.Minute
	var changed time.Time
	zoneIsGone := false
	for _, c := range slices.DeleteFunc(w.Calls(), func(c sandbox.Call) bool { return !ByPlinth(c) }) {
		switch {
		case c.Account == ClusterAccount && c.Action == "CreateHostedZone":
			zoneIsGone = false
		case c.Account == ClusterAccount && c.Action == "DeleteHostedZone":
			zoneIsGone = zoneIsGone || c.Error != "AccessDenied" // After a denial, an apply may delegate to it again.
			if after := c.Time.Sub(changed); after < spreads {
				w.T.Errorf("the public zone was deleted %s after its delegation", after)
			}
		case c.Account == DNSAccount && c.Action == "ChangeResourceRecordSets":
			if zoneIsGone {
				w.T.Error("the parent zone was changed after the public zone had been deleted")
			}
			if refused := c.Error == "InvalidChangeBatch" || c.Error == "AccessDenied"; !refused {
				changed = c.Time
			}
		}
	}
}
