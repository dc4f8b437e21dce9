package secret

// A keywordIndex finds all the rules' keywords in one pass, by their first two bytes.
type keywordIndex struct {
	bucketOf [1 << 16]uint16 // 0 is the empty bucket
	buckets  [][]keyword
}

type keyword struct {
	text string
	rule int
}

func newKeywordIndex(rules []*rule) *keywordIndex {
	x := &keywordIndex{buckets: make([][]keyword, 1)}
	for i, r := range rules {
		for _, word := range r.Keywords {
			bucket := &x.bucketOf[pair(word[0], word[1])]
			if *bucket == 0 {
				*bucket = uint16(len(x.buckets))
				x.buckets = append(x.buckets, nil)
			}
			x.buckets[*bucket] = append(x.buckets[*bucket], keyword{word, i})
		}
	}
	return x
}

func pair(a, b byte) uint16 { return uint16(a)<<8 | uint16(b) }

// mark sets found[i] for each rule i that has a keyword in the lower-case text.
func (x *keywordIndex) mark(lower []byte, found []bool) {
	for i := 0; i+1 < len(lower); i++ {
		bucket := x.bucketOf[pair(lower[i], lower[i+1])]
		if bucket == 0 {
			continue
		}
		for _, k := range x.buckets[bucket] {
			end := i + len(k.text)
			if end <= len(lower) && lower[end-1] == k.text[len(k.text)-1] && !found[k.rule] && string(lower[i:end]) == k.text {
				found[k.rule] = true
			}
		}
	}
}

// appendLower folds ASCII only, so that offsets stay the same.
func appendLower(dst, text []byte) []byte {
	for _, c := range text {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		dst = append(dst, c)
	}
	return dst
}
