package source

import "testing"

func TestMatch(t *testing.T) {
	tests := []struct {
		name, line, reason string
		ok                 bool
	}{
		{"alone", "\t//schedtax:accept polling the device has no interrupt", "the device has no interrupt", true},
		{"after code", "time.Sleep(d) //schedtax:accept polling cheap", "cheap", true},
		{"no reason", "//schedtax:accept polling", "", true},
		{"space after slashes", "// schedtax:accept polling cheap", "cheap", true},
		{"colon after rule", "//schedtax:accept polling: cheap", "cheap", true},
		{"CRLF", "//schedtax:accept polling cheap\r\n", "cheap", true},
		{"several rules", "//schedtax:accept busy-loop,polling both known", "both known", true},
		{"after another comment", "f() //nolint:errcheck //schedtax:accept polling cheap", "cheap", true},
		{"after a URL literal", `get("http://a") //schedtax:accept polling cheap`, "cheap", true},
		{"after a quote rune", `f('"') //schedtax:accept polling "cheap"`, `"cheap"`, true},
		{"another rule", "//schedtax:accept busy-loop polling", "", false},
		{"longer rule", "//schedtax:accept polling-fast cheap", "", false},
		{"no rule", "//schedtax:accept", "", false},
		{"in a string", `s := "//schedtax:accept polling cheap"`, "", false},
		{"in a raw string", "s := `//schedtax:accept polling cheap`", "", false},
		{"in prose", "// write schedtax:accept polling to accept it", "", false},
		{"no comment", "time.Sleep(d)", "", false},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			reason, ok := Accepts(tt.line, "polling")
			if reason != tt.reason || ok != tt.ok {
				t.Errorf("Accepts(%q) = %q, %v; want %q, %v", tt.line, reason, ok, tt.reason, tt.ok)
			}
		})
	}
}
