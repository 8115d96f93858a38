package cli

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/plinth-infra/plinth/pkg/client"
	"github.com/plinth-infra/plinth/pkg/sandbox"
	"github.com/plinth-infra/plinth/pkg/spec"
)

// withTeams returns the options of a deployment that has the teams storage and web.
func withTeams(profile sandbox.Profile) sandbox.Options {
	settings := sandbox.DefaultSettings()
	settings.Teams = map[string]spec.Team{}
	for _, name := range []string{"storage", "web"} {
		settings.Teams[name] = spec.Team{Roles: []string{"arn:aws:iam::999999999999:role/" + name + "-*"}}
	}
	return sandbox.Options{Profile: profile, Deployments: []sandbox.Settings{settings}}
}

// lists checks the names of the foundations that selectors choose.
func (u *user) lists(selectors string, want ...string) {
	u.t.Helper()
	var names []string
	for _, f := range document[[]spec.Summary](u.run(0, "list --compact "+selectors)) {
		names = append(names, f.Name)
	}
	if !slices.Equal(names, want) {
		u.t.Errorf("list %s shows %v, want %v", selectors, names, want)
	}
}

func TestSelectorsChooseForListPlanAndCost(t *testing.T) {
	asUser(t, func(t *testing.T, u *user) {
		box := u.deploy(withTeams(sandbox.Instant))
		alder := u.run(0, applySmall+"alder --team storage --additional-tags env=ci --ttl 8h").is(spec.PhaseReady)
		time.Sleep(5 * time.Minute)
		u.run(0, "apply --name birch --target kops --dns none --region eu-west-1 --team web "+
			"--cluster-account 333333333333 --network-account 111111111111")
		u.run(0, "list").prints("TEAM", "storage", "5m", "40.15", alder.ExpiresAt.UTC().Format(time.RFC3339))
		u.lists("", "alder", "birch")
		u.lists("--team Storage", "alder")
		u.lists("--account 333333333333", "birch")
		u.lists("--account 111111111111 --region eu-west-1 --target kops", "birch")
		u.lists("--older-than 4m", "alder")
		u.lists("--older-than 4m --team web")
		for _, wrong := range []string{"--account 12", "--region moon", "--target k0ps", "--older-than 3", "--team="} {
			for _, command := range []string{"list ", "plan ", "destroy --yes "} {
				u.run(2, command+wrong).says(strings.Trim(strings.Fields(wrong)[0], "-="))
			}
		}

		u.run(0, "plan --all --check").prints("2 in sync, 0 to repair.")
		_, err := ec2.NewFromConfig(box.Config(clusterAccount)).DeleteTags(t.Context(), &ec2.DeleteTagsInput{
			Resources: []string{alder.Outputs.VPCID}, Tags: []ec2types.Tag{{Key: new("env")}},
		})
		must(t, err)
		u.run(3, "plan --all --check").prints("== "+alder.InfraID, "1 in sync, 1 to repair.").says("1 of 2")
		u.run(0, "plan --team web --check").prints("1 in sync")
		if plans := document[[]spec.Plan](u.run(0, "plan --tag env=ci -o json")); len(plans) != 1 ||
			len(plans[0].Changes) != 1 || plans[0].RateLimitSeconds != nil {
			t.Errorf("the plans are %+v", plans)
		}
		u.run(2, "plan --all alder").says("leave out the ID")
		u.run(2, "plan --tag env=ci --name alder").says("--tag chooses")
		// A lost answer is asked for again, and one foundation's trouble stops no other's plan.
		throttle := sandbox.Fault{Service: "ec2", Account: "111111111111", Effect: "throttle", Times: -1}
		must(t, box.AddFault(throttle))
		u.run(1, "plan --all").prints("1 to repair, 1 not planned")
		box.ClearFaults()

		u.run(0, "cost").prints("TEAM", "web", "40.15", "an estimate", "list prices")
		u.run(0, "cost --by tag:env --since 1h").prints("ci", "(none)")
		u.run(0, "cost --by tag:Env").prints("spelling")
		u.run(2, "cost --by colour").says("team, account or tag:KEY")
		u.run(2, "cost --since 2999-01-01").says("since")
	})
}

func TestABulkDestroyActsOnExactlyWhatItShowed(t *testing.T) {
	asUser(t, func(t *testing.T, u *user) {
		box := u.deploy(sandbox.Options{Profile: sandbox.Instant})
		must(t, box.SetQuota(clusterAccount, "L-F678F1CE", 10))
		must(t, box.SetQuota(clusterAccount, "L-A4707A72", 10))
		const ci = " --additional-tags env=ci"
		lender := u.run(0, applySmall+"alder"+ci).is(spec.PhaseReady)
		u.run(0, "apply --name ash --target generic --dns none --region us-east-1"+ci+
			" --subnets "+lender.Outputs.Subnets[0].ID)
		u.run(0, applySmall+"birch --protect"+ci)
		u.run(0, applySmall+"cedar"+ci)
		u.run(0, applySmall+"elm"+ci)
		blocked := u.run(0, applySmall+"fir"+ci).is(spec.PhaseReady)
		u.run(0, applySmall+"other")
		started, err := ec2.NewFromConfig(box.Config(clusterAccount)).RunInstances(t.Context(), &ec2.RunInstancesInput{
			ImageId: new("ami-0123456789abcdef0"), SubnetId: &blocked.Outputs.Subnets[0].ID,
			MinCount: new(int32(1)), MaxCount: new(int32(1)),
		})
		must(t, err)

		u.run(2, "destroy --yes").says("ID is missing")
		u.run(2, "destroy --yes --phase=").says("--phase has no value")
		u.run(2, "destroy --yes --phase deleted").says("only on live")
		u.run(2, "destroy other --yes --tag env=ci").says("either an ID or selectors")
		u.run(2, "destroy --tag env=ci").says("5 to destroy, 1 protected", "add --yes")
		u.run(1, "destroy --tag env=ci --dry-run").says("1 of 6 foundations would not be deleted").prints(
			blocked.InfraID+" would be blocked", lender.InfraID+" would be deleted", "4 to destroy, 1 protected")
		stranger := *started.Instances[0].InstanceId
		u.run(0, "destroy --tag env=ci --dry-run --force").prints("- instance", stranger, "5 to destroy")
		for _, d := range document[[]plannedDestruction](u.run(1, "destroy --tag env=ci --dry-run -o json")) {
			if d.Problems.Has(spec.ReasonBlocked) != (d.Name == "fir") || (len(d.Changes) == 0) != d.Protected {
				t.Errorf("the dry run of %s is %+v", d.Name, d)
			}
		}
		u.run(2, "destroy --tag evn=ci --yes").says("no live foundation matches --tag", "--ignore-not-found")
		u.run(2, "plan --tag evn=ci --check").says("no live foundation matches --tag")
		u.run(0, "destroy --tag env=none --yes --ignore-not-found").prints("nothing to destroy")

		// While the question stands, one is replaced, one is protected, and one more comes to match.
		meanwhile := *u
		u.terminals, u.stdin = []Stream{Stdin}, slowReply{func() {
			meanwhile.run(0, "destroy cedar --yes")
			meanwhile.run(0, applySmall+"cedar"+ci)
			meanwhile.run(0, "protect elm")
			meanwhile.run(0, applySmall+"other"+ci)
		}}
		results := map[string]client.DestroyOutcome{}
		for _, d := range document[[]destruction](u.run(1, "destroy --tag env=ci -o json").says("Destroy 5 found")) {
			results[d.Name] = d.Result
			if d.Problems.Has(spec.ReasonBlocked) != (d.Name == "fir") {
				t.Errorf("the problems of %s are %v", d.Name, d.Problems)
			}
		}
		if want := (map[string]client.DestroyOutcome{
			"alder": client.Destroyed, "ash": client.Destroyed, "birch": client.PassedOver, "cedar": client.AlreadyGone,
			"elm": client.PassedOver, "fir": client.NotDestroyed,
		}); !maps.Equal(results, want) {
			t.Errorf("the results are %v, want %v", results, want)
		}
		u.lists("", "birch", "cedar", "elm", "fir", "other")
		u.run(0, "list --phase Blocked").prints(" i-")
		u.run(1, "wait fir --for deleted --timeout 20s").says("is not deleted after 20s", "it is Blocked", " i-")
		u.run(0, "destroy --phase Blocked --force --yes").prints(blocked.InfraID + " is Deleted.")
	})
}

func TestWaitFollowsAQueuedRequestToItsEnd(t *testing.T) {
	asUser(t, func(t *testing.T, u *user) {
		box := u.deploy(sandbox.Options{Profile: sandbox.Instant, Latency: 100 * time.Millisecond})
		must(t, box.SetQuota(clusterAccount, "L-F678F1CE", 1))
		u.run(2, "wait alder --for deleted").says("no foundation")
		u.run(2, "wait alder --timeout 2s").says("no foundation")
		u.run(2, "wait alder --for gone").says("usable, ready or deleted")
		u.run(0, applySmall+"alder --wait none")
		u.run(0, "wait alder --for usable")
		first := u.run(0, "wait alder -o json").is(spec.PhaseReady)
		u.run(0, "doctor").prints("headroom 222222222222 us-east-1", "room for 0 more like "+first.InfraID)

		if refused := u.run(2, applySmall+"birch").is(spec.PhaseRejected); !refused.Problems.Retryable() {
			t.Errorf("a full quota is not retryable: %+v", refused.Problems)
		}
		u.run(2, applySmall+"birch --queue 2d").says("at most 1d")
		u.run(2, applySmall+"birch --queue 15s").says("Queued: number 1 in line", "has waited for 15s")
		u.run(0, applySmall+"birch --queue 20s --wait none").says("plinth wait birch-")
		u.run(0, "status birch").prints("is queued.", "VPCs")
		u.run(1, "wait birch -o json").is(spec.PhaseRejected, spec.ReasonQuotaExceeded)

		// The successor waits for the teardown, and a wait takes neither one for the other.
		must(t, box.AddFault(sandbox.Fault{Service: "ec2", Action: "DeleteVpc", Effect: "stall", Seconds: 8}))
		u.run(0, "destroy alder --yes --wait none")
		u.terminals = []Stream{Stdin}
		u.run(0, applySmall+"alder --queue 1h --wait none --vpc-cidr 10.9.0.0/16")
		if second := u.run(0, "wait alder -o json").is(spec.PhaseReady); second.UID == first.UID {
			t.Error("the queued request has called the teardown off")
		}
		u.run(0, "wait --for deleted "+first.UID).prints("is Deleted.")
		u.run(1, "wait "+first.UID).says("will not be ready")

		files := folder(t, "birch.yaml", smallRequest("birch"))
		u.run(2, "apply -f "+files).says("VPCs")
		u.run(2, "apply --queue 5s -f "+files).says("has waited for 5s")
		u.run(0, "release alder --yes")
		u.run(1, "wait alder --for deleted").says("was released")
	})
}
