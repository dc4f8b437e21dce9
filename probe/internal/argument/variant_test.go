package argument

import (
	"slices"
	"testing"
)

func TestAPackHoldsEachOfItsPairs(t *testing.T) {
	p := plan("t", `{"type":"object","properties":{
		"a":{"type":"boolean"},"b":{"type":"boolean"},"c":{"type":"boolean"},
		"sort":{"enum":["up","down"]},"by":{"enum":["name","date","size"]},
		"either":{"anyOf":[{"properties":{"x":{"type":"boolean"}}},{"properties":{"y":{"type":"boolean"}}}]}}}`)
	pairs, _ := p.Pairs()
	packs := Pack(pairs)
	if packed := len(slices.Concat(packs...)); packed != len(pairs) || 2*len(packs) > len(pairs) {
		t.Fatalf("%d pairs make %d packs, which hold %d", len(pairs), len(packs), packed)
	}
	holds := func(plan *Plan, s setting) bool {
		return slices.Contains(plan.leaves(), s.node) && plan.pick(s.node) == s.value
	}
	for _, pack := range packs {
		together := p.Switched(pack...)
		for _, pair := range pack {
			alone := p.Switched(pair)
			if slices.ContainsFunc(pair, func(s setting) bool { return holds(alone, s) && !holds(together, s) }) {
				t.Errorf("%s lacks a switch of %s", together.Arguments(), alone.Arguments())
			}
		}
	}
}
