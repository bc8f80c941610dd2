package ratings

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

var sample = []Record{
	{User: 1, Movie: 2, Rating: 350, Time: 1112486027},
	{User: 7, Movie: 29, Rating: 400, Time: 86400},
}

const (
	header = "userId,movieId,rating,timestamp\n"
	rows   = "1,2,3.5,1112486027\n7,29,4,86400\n"
)

func TestCSVAsPeopleSaveIt(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(header+rows, ",", "\t"))
	if err != nil {
		t.Fatal(err)
	}
	for name, file := range map[string]string{
		"plain":            header + rows,
		"no header":        "\n" + rows,
		"no last newline":  header + strings.TrimSpace(rows),
		"BOM and CRLF":     "\ufeff" + strings.ReplaceAll(header+rows, "\n", "\r\n"),
		"bare CR":          strings.ReplaceAll(header+rows, "\n", "\r"),
		"UTF-16 with tabs": utf16,
		"semicolons":       "sep=;\nuserId;movieId;rating;timestamp\n1;2;3,5;1112486027\n;;;\n7;29;4,0;86400\n",
		"blank rows":       "\n,,,\n" + header + "\n1,2,3.5,1112486027\n , ,,\n  \n7,29,4,86400\n\n",
		"title":            "Ratings, 5\" disks\n\n" + header + rows,
		"quotes, spaces":   header + `"1", "2","3,5", 1112486027 ,,` + "\n7,29,4,86400\n",
		"other columns":    "Note,Time Stamp,RATING,movie_id,User ID\n\"a,\nb\",1112486027,3.5,2,1\n,86400,4,29,7\n",
		"dates":            header + "1,2,3.5,2005-04-02 23:53:47\n7,29,4,1970-01-02\n",
	} {
		if got, err := collect(Read(strings.NewReader(file))); err != nil || !slices.Equal(got, sample) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestBadCSVIsReportedWithItsLine(t *testing.T) {
	for _, test := range []struct{ file, want string }{
		{"", "line 1: not a table of ratings"},
		{"a,b,c,d\n" + rows, "line 1: not a table of ratings"},
		{"title\n" + header + rows + "\nx,2,3,4\n", `line 6: userId is "x"`},
		{header + "1,4294967296,3,4\n", "line 2: movieId is"},
		{header + "1,2,NaN,4\n", "line 2: rating is"},
		{header + "1,2,-1,4\n", "line 2: rating is"},
		{header + "1,2,3.333,4\n", "line 2: rating is"},
		{header + "1,2,3,01/02/2024\n", "line 2: timestamp is"},
		{header + "1,2,3,1112486027000\n", "line 2: timestamp is"},
		{header + "1,2,3\n", "line 2: the row has no timestamp"},
		{header + "1,2,3,5,1112486027\n", "line 2: the row has 5 cells, not 4"},
		{header + rows + "1,\"2,3,4\n" + rows, "line 4: extraneous or missing \""},
		{header + rows + "1,\"2,3,4\n" + strings.Repeat(rows, 50_000), "line 3: the next row is longer than 1 MiB"},
	} {
		if _, err := collect(Read(strings.NewReader(test.file))); err == nil || !strings.HasPrefix(err.Error(), test.want) {
			t.Errorf("%.70q: got %v, want %s", test.file, err, test.want)
		}
	}
}
