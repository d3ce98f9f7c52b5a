package analysis

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

const (
	oneLock    = triangle + strict + leased
	underLease = triangle + leased + `,"exclusion":"lease","lease_ns":20000000`
	twoPermits = `,"promise":"semaphore:2"`
	rw         = `,"promise":"rw"`
	election   = `,"promise":"leader"`
	aHolds     = "1 a hungry; 2 a eat; "
)

func reads(node string, from, to int) string {
	return strings.Replace(eats(node, from, to), "hungry", "hungry shared", 1)
}

func aLoses(at int) string { return fmt.Sprintf("%[1]d a lost; %[1]d a exit; ", at) }

// bothSay gives the cases to exclusion, and all but the unknown ones to Porcupine.
func bothSay(t *testing.T, cases []verdictCase) {
	t.Helper()
	runCases(t, "exclusion", cases)
	for _, c := range cases {
		if c.status != Unknown {
			runCases(t, "linearizable", []verdictCase{{c.header, c.events, c.status, ""}})
		}
	}
}

func TestALeaseExcusesOnlyAPausedHolderThatStops(t *testing.T) {
	const cutOff = `10 fault id=1 kind="partition" nodes=["a"]; 50 heal id=1; `
	b := eats("b", 30, 35)
	bothSay(t, []verdictCase{
		{underLease, aHolds + aPause + b + aLoses(70) + theEnd, Pass, "1 overlap, only with a holder that was paused"},
		{underLease, aHolds + aPause + b + aLoses(71) + theEnd, Fail, "a, which had been paused, did not say `lost` within a lease of waking"},
		{underLease, aHolds + aPause + b + "51 a exit; " + theEnd, Fail, "did not say `lost`"},
		{underLease, aHolds + aPause + b + "60 a crash; " + theEnd, Pass, ""},
		{underLease, aHolds + aPause + eats("b", 5, 35) + aLoses(51) + theEnd, Fail, ""}, // it began before the pause
		{underLease, aHolds + cutOff + b + aLoses(51) + theEnd, Fail, "only if one of them was paused"},
		{underLease, aHolds + cutOff + b + aLoses(25) + theEnd, Pass, "no two nodes held the lock together"},
		{underLease, "1 a hungry; " + aPause + eats("b", 30, 60) + "51 a eat; " + aLoses(52) + theEnd, Pass, ""}, // the grant was on its way
		{underLease, aPause + eats("b", 30, 60) + "51 a hungry; 51 a eat; " + aLoses(52) + theEnd, Fail, ""},
		{underLease, aHolds + aPause + eats("b", 30, 60) + aLoses(51) + eats("c", 55, 56) + theEnd, Fail, "b and c"}, // a's release freed b's lock
		{underLease, aHolds + aPause + `60 fault id=2 kind="pause" nodes=["a"]; 90 heal id=2; ` + b + aLoses(95) + theEnd, Pass, ""},
		{oneLock, aHolds + aPause + b + aLoses(51) + theEnd, Fail, "strict"},
	})
}

func TestAPauseThatOnlyKeepsAHolderUnawareIsNoExcuse(t *testing.T) {
	until := func(woke int) string {
		return aHolds + `10 fault id=1 kind="pause" nodes=["a"] when="unaware"; ` + fmt.Sprintf("%d heal id=1; ", woke) + eats("b", 12, 14) + aLoses(woke+1) + theEnd
	}
	bothSay(t, []verdictCase{
		{underLease, until(16), Fail, "the pause of a was too short for its lease to run out"},
		{underLease, until(30), Pass, "only with a holder that was paused"}, // a busy machine woke it late
	})
	const strictWithLease = oneLock + `,"lease_ns":20000000`
	runCases(t, "exclusion", []verdictCase{
		{strictWithLease, until(30), Fail, "--exclusion lease --lease 20ms excuses"},
	})
}

func TestAPauseDoesNotExcuseAServerThatForgetsAFreshHold(t *testing.T) {
	const (
		restart = `11 fault id=2 kind="restart" nodes=["redis"]; 12 heal id=2; `
		cutOff  = `1 fault id=3 kind="partition" nodes=["a"]; 7 heal id=3; `
		granted = "8 a hungry; 8 a eat; "
	)
	then := func(nextGrant int) string { return eats("b", nextGrant, 35) + aLoses(51) + theEnd }
	bothSay(t, []verdictCase{
		{underLease, granted + aPause + restart + then(13), Fail, "the lease of a cannot have run out so soon"},
		{underLease, granted + aPause + restart + then(28), Pass, ""},
		{underLease, cutOff + granted + aPause + restart + then(13), Pass, ""}, // its session may have missed renewals
	})
}

func TestALockThatIsLostWithNoCauseIsNoPass(t *testing.T) {
	loses := func(node string, at int) string {
		return fmt.Sprintf("%[2]d %[1]s hungry; %[2]d %[1]s eat; %[2]d %[1]s lost; %[2]d %[1]s exit; ", node, at)
	}
	runCases(t, "exclusion", []verdictCase{
		{underLease, loses("a", 1) + loses("b", 2) + loses("a", 3) + theEnd, Unknown, "3 of the 3 grants"},
		{underLease, loses("a", 1) + loses("b", 2) + theEnd, Pass, ""},
	})
	for fault, want := range map[string]Status{
		`nodes=["a"] links=[["a","redis"],["a","b"]]`: Fail, `nodes=["a"]; 54 stall ns=9000000`: Unknown, `nodes=["c"]`: Fail, `nodes=["a"] links=[["b","redis"]]`: Pass, `nodes=["redis"]`: Pass,
	} {
		events := aHolds + `10 fault id=1 kind="partition" ` + fault + "; 50 heal id=1; " + aLoses(25) + "30 b hungry; 30 b eat; 55 b lost; 55 b exit; " + theEnd
		if got := judgeWithServers(t, events); got.Status != want {
			t.Errorf("%s: %+v", fault, got)
		}
	}
}

func TestAHolderMayLoseTheLockToItsOwnTimer(t *testing.T) {
	// The lease is 20 ms. a is cut off, and loses the lock after 15 ms. b holds it across the heal, and loses it at 55.
	run := func(bHolds int, more string) string {
		return aHolds + `10 fault id=1 kind="partition" nodes=["a"]; 50 heal id=1; ` + aLoses(17) +
			fmt.Sprintf("30 b hungry; %d b eat; 55 b lost; 55 b exit; ", 55-bHolds) + more + theEnd
	}
	calmLoss := func(after int) string { return "200 a hungry; 200 a eat; " + aLoses(200+after) }
	for _, c := range []struct {
		events string
		status Status
		reason string
	}{
		{run(15, calmLoss(15)), Pass, "as a client that never renews does"},
		{run(15, ""), Unknown, "no longer hold was tried"},
		{run(15, calmLoss(11)), Unknown, "no longer hold was tried"},
		{run(15, calmLoss(19)), Fail, "a kept the lock for 19ms"},
		{run(15, eats("c", 200, 222)), Fail, "c kept the lock for 22ms"},
		{run(8, ""), Fail, "no fault had touched it"},
		{run(24, ""), Fail, "no fault had touched it"},
	} {
		if got := judgeWithServers(t, c.events); got.Status != c.status || !strings.Contains(got.Reason, c.reason) {
			t.Errorf("%s: %+v", c.events, got)
		}
	}
}

func TestAFaultExplainsADaemonsLossOnlyUntilItsFirstNo(t *testing.T) {
	// a last said yes at 25 ms, and first said no at 30 ms.
	for faultAt, want := range map[int]Status{29: Pass, 31: Fail} {
		events := aHolds + aLoses(25) + "30 a unobserved ns=5000000; 40 b unobserved ns=15000000; " +
			fmt.Sprintf(`%d fault id=1 kind="partition" nodes=["a"]; 50 heal id=1; `, faultAt) + eats("b", 60, 90) + theEnd
		if got := judgeWithServers(t, events); got.Status != want {
			t.Errorf("a fault at %d ms: %+v", faultAt, got)
		}
	}
}

func judgeWithServers(t *testing.T, events string) Check {
	t.Helper()
	return Judge(script(t, underLease+`,"checks":["exclusion","servers"]`, events), Options{}).Checks["stability"]
}

func TestAPermitThatExpiresNeedsAFaultThatOutlastsIt(t *testing.T) {
	// a crashes with a permit. Later c asks while b has the other, and then both hold one.
	run := func(heal, cAsks, more string) string {
		return `1 fault id=1 kind="pause" nodes=["a"]; ` + heal + " heal id=1; 3000 a hungry; 3000 a eat; 3002 a crash; " + eats("b", 3003, 3004) +
			eats("b", 4800, 5002) + cAsks + " c hungry; 5003 c eat; 5004 c exit; " + more + eats("b", 5500, 5600) + eats("c", 5501, 5600) + "6000 drain; 6000 end"
	}
	runCases(t, "exclusion", []verdictCase{
		{oneLock + twoPermits, run("900", "4801", ""), Unknown, "outlived its crashed holder by 2s"},
		{oneLock + twoPermits, run("2900", "4801", ""), Pass, ""},
		{oneLock + twoPermits, run("900", "4999", ""), Pass, ""},
		{oneLock + twoPermits, run("900", "4801", eats("b", 3100, 3200)+eats("c", 3101, 3200)), Pass, ""},
	})
}

func TestALockThatExpiresNeedsAFaultThatOutlastsIt(t *testing.T) {
	run := func(heal, next string) string {
		return `1 fault id=1 kind="pause" nodes=["a"]; ` + heal + " heal id=1; 3000 a hungry; 3000 a eat; 3001 b hungry; 3002 a crash; " + next + " b eat; 6000 drain; 6000 end"
	}
	runCases(t, "exclusion", []verdictCase{
		{oneLock, run("900", "5002"), Unknown, "outlived its crashed holder by 2s"},
		{oneLock, run("2900", "5002"), Pass, ""},
		{oneLock, run("100", "3300"), Pass, ""},
	})
}

func TestTheRowsOfALease(t *testing.T) {
	events := aHolds + aPause + eats("b", 30, 35) + aLoses(51) + "60 b hungry; 60 b eat; 70 b lost; 79 b exit; " + eats("c", 77, 78) +
		"80 b hungry; 80 b eat; 90 b lost; 90 b exit; " + eats("c", 91, 92) + theEnd // the last grant follows the holder's own release
	var text string
	for _, row := range Judge(script(t, underLease, events), Options{}).Checks["exclusion"].Rows {
		text += row.Label + ": " + row.Text + "\n"
	}
	for _, want := range []string{"excused: 1 overlap", "only a fence makes it harmless", "lost: 3 times", "at least 7ms before the next grant"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}

func TestASemaphore(t *testing.T) {
	two := eats("a", 1, 9) + eats("b", 2, 8)
	bothSay(t, []verdictCase{
		{oneLock + twoPermits, two + eats("c", 8, 10), Pass, "2 holders at once, and never more"},
		{oneLock + twoPermits, two + eats("c", 7, 10), Fail, "a, b and c held a semaphore of 2 permits together for 1ms from 7ms"},
		{oneLock + twoPermits, eats("a", 1, 2) + eats("b", 2, 3), Unknown, "never 2 holders at once"},
		{underLease + twoPermits, aHolds + aPause + eats("b", 30, 40) + eats("c", 31, 39) + aLoses(51) + theEnd, Pass, "1 overlap"},
		{underLease + twoPermits, aHolds + aPause + eats("b", 30, 40) + aLoses(51) + theEnd, Unknown, "never 2"},
		{oneLock + twoPermits + asking, two + eats("c", 250, 251) + theEnd, Unknown, "never 2 holders at once after 2ms: permits may have leaked"},
		{oneLock + twoPermits + asking, two + eats("c", 250, 260) + eats("a", 251, 252) + theEnd, Pass, ""},
		{oneLock + twoPermits + asking, two + "20 a crash; 20 b crash; " + theEnd, Pass, ""},
		{strict + twoPermits, two, Unknown, "an edge between every two"},
	})
}

func TestBothChecksGiveACrowdOneLength(t *testing.T) {
	crowd := verdictCase{oneLock + twoPermits, eats("a", 1, 5) + eats("b", 2, 9) + eats("c", 3, 10), Fail, "together for 2ms from 3ms"}
	runCases(t, "exclusion", []verdictCase{crowd})
	runCases(t, "linearizable", []verdictCase{crowd})
}

func TestACrashIsNotBlamedForEarlierStarvation(t *testing.T) {
	for at, blamed := range map[int]bool{20: true, 150: false} {
		events := eats("a", 1, 2) + fmt.Sprintf("3 b hungry; %d c crash; ", at) + theEnd
		if c := Judge(script(t, oneLock, events), Options{}).Checks["starvation"]; c.Status != Fail || strings.Contains(c.Reason, "crashed") != blamed {
			t.Errorf("a crash at %d: %+v", at, c)
		}
	}
}

func TestABrokenLockHasNoEfficiency(t *testing.T) {
	for from, want := range map[int]bool{5: true, 4: false} {
		r := Judge(script(t, oneLock+`,"limit":{"per_second":100}`, eats("a", 1, 5)+eats("b", from, 9)+theEnd), Options{})
		if (r.Efficiency != nil) != want {
			t.Errorf("b from %d: %+v", from, r.Efficiency)
		}
	}
}

func TestReadersAndWriters(t *testing.T) {
	sharing := reads("a", 1, 9) + reads("b", 2, 8)
	bothSay(t, []verdictCase{
		{oneLock + rw, sharing + eats("c", 9, 10), Pass, "up to 2 readers shared"},
		{oneLock + rw, sharing + eats("c", 8, 10), Fail, "the reader a and the writer c held the lock together"},
		{oneLock + rw, eats("c", 0, 2) + sharing, Fail, "the writer c and the reader a"},
		{oneLock + rw, eats("a", 1, 3) + eats("b", 2, 4), Fail, "the writer a and the writer b"},
		{oneLock + rw, reads("a", 1, 2) + reads("b", 2, 3) + eats("c", 3, 4), Unknown, "no two readers ever shared"},
		{oneLock + rw, sharing, Unknown, "no writer"},
		{oneLock, sharing, Fail, ""}, // a mutex has no readers
	})
	runCases(t, "starvation", []verdictCase{
		{oneLock + rw, "5 c hungry; " + reads("a", 1, 200) + reads("b", 190, 299) + theEnd, Fail, "c starved: c was waiting from 5ms to the end, 295ms later; readers kept getting the lock"},
	})
}

func TestAnElection(t *testing.T) {
	const campaigns, header = "1 b hungry; 1 c hungry; ", oneLock + election
	if r := Judge(script(t, header+asking, aHolds+campaigns+theEnd), Options{}); r.Verdict != Pass {
		t.Errorf("a stable leader: %+v", r.Checks)
	}
	bothSay(t, []verdictCase{
		{header, aHolds + campaigns + "20 b eat; " + theEnd, Fail, "a and b both led"},
		{header, campaigns + theEnd, Unknown, "nobody ever led"},
	})
	runCases(t, "starvation", []verdictCase{
		{header, aHolds + campaigns + "10 a crash; 109 b eat; " + theEnd, Pass, "no leader was 99ms"},
		{header, aHolds + campaigns + "10 a crash; 110 b eat; " + theEnd, Fail, "nobody led for 100ms from 10ms"},
		{header, aHolds + campaigns + aPause + aLoses(11) + "149 b eat; " + theEnd, Pass, ""},
		{header, aHolds + campaigns + "10 a crash; " + theEnd, Fail, "nobody led for 290ms"},
		{header, aHolds + campaigns + aLoses(240) + theEnd, Unknown, "nobody led in the last 60ms"},
		{header, campaigns + theEnd, Unknown, "nobody ever led"},
	})
}

func TestAGrantThatCrossesADeadline(t *testing.T) {
	const header, gaveUp = oneLock + asking + `,"deadlines":true`, "3 b hungry; 3 c hungry; 5 a exit; 6 b give_up; "
	late := eats("a", 280, 281) + theEnd
	runCases(t, "starvation", []verdictCase{
		{header, aHolds + gaveUp + "7 c eat; 8 c exit; " + late, Pass, ""},
		{header, aHolds + gaveUp + theEnd, Fail, "nobody held the lock for 294ms from 6ms, though c was waiting; b gave up an acquire at 6ms"},
		{header, aHolds + gaveUp + "106 c eat; 107 c exit; " + late, Fail, "a grant that crossed its deadline"},
		{header, aHolds + gaveUp + aPause + "105 c eat; 106 c exit; " + late, Pass, ""},
		{header, aHolds + "5 a exit; " + late, Unknown, "no acquire gave up"},
	})
}

func TestPorcupineAgreesOnEveryPromise(t *testing.T) {
	for seed := range uint64(300) {
		r, events := rand.New(rand.NewPCG(seed, 0)), ""
		promise, pause := []string{twoPermits, rw}[seed%2], []int{12, 60, 400}[seed%3]
		for _, node := range []string{"a", "b", "c"} {
			for at, meal := 0, 0; meal < 40; meal++ { // enough for several pieces
				from := at + r.IntN(pause)
				at = from + 1 + r.IntN(6)
				events += []func(string, int, int) string{eats, reads, reads}[r.IntN(3)](node, from, at)
			}
		}
		checks := Judge(script(t, oneLock+promise, events), Options{}).Checks
		if a, b := checks["exclusion"], checks["linearizable"]; (a.Status == Fail) != (b.Status == Fail) {
			t.Fatalf("seed %d: %+v, but %+v", seed, a, b)
		}
	}
}
