package source

import "testing"

func TestTakesAllAtOnce(t *testing.T) {
	for body, want := range map[string]bool{
		"add(<-in)\nfor {\nselect {\ncase x := <-in:\nadd(x)\ndefault:\nreturn\n}\n}":    true,
		"add(<-in)\nselect {\ncase x := <-in:\nadd(x)\ndefault:\n}":                      false,
		"<-q.ready\nq.mu.Lock()\nall := q.items\nq.items = nil\nq.mu.Unlock()\nuse(all)": true,
		"x := <-r.in\nif x == nil {\nr.rest = nil\n}":                                    false,
		"for x := range in {\nw.Write(x)\nif len(in) == 0 {\nw.Flush()\n}\n}":            true,
		"for x := range in {\nw.Write(x)\n}":                                             false,
	} {
		if got := ParseFunction("func take() {\n"+body+"\n}", 10).TakesAllAtOnce(); got != want {
			t.Errorf("got %v for\n%s", got, body)
		}
	}
}
