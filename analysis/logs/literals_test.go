package logs

import "testing"

func FuzzLiteralsRuleOutNoMatch(f *testing.F) {
	for _, pattern := range []string{`(?i)lock (released|lost)`, `re(leased|signed)`, `Lost|(?i:lock)`, `(lost|\d+) it`, `(lock)+ (lost)?`, `(?i)é|ſt`, `a|`, "\uFFFDlost"} {
		for _, line := range []string{"LOCK Released", "loc\u212a loſt", "resigned", "Lost", "7 it", "lock ", "É", "lost", "\xfflost"} {
			f.Add(pattern, line)
		}
	}
	f.Fuzz(func(t *testing.T, pattern, line string) {
		if p, err := Compile(pattern); err == nil && p.MatchString(line) && p.literals.ruleOut([]byte(line)) {
			t.Errorf("%q matches %q, which its literals %q rule out", pattern, line, p.literals.texts)
		}
	})
}

func TestLiteralsRuleOutOtherLinesWhateverTheCaseOrTheChoice(t *testing.T) {
	for _, pattern := range []string{`^\S+ lock lost`, `(?i)^\S+ lock lost`, `^\S+ .*(released|unlocked)`, `(?i)^\S+ .*(released|unlocked)`} {
		if p, err := Compile(pattern); err != nil || !p.literals.ruleOut([]byte("12:00 GET /lock 200")) {
			t.Errorf("%s rules nothing out: %v", pattern, err)
		}
	}
}
