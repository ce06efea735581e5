package markdown

import (
	"strings"
	"sync"

	"fcb/tui/ink"
)

type language struct {
	regions  []region // longer openings first
	keywords map[string]bool
	anyCase  bool // of keywords
	dashes   bool // words can hold - . and /
	keys     bool // a word before : or = is a key
	commands bool // the first word of each is a name
	diff     bool
}

func (l *language) isKey(rest string) bool {
	return l.keys && (strings.HasPrefix(rest, ":") && !strings.HasPrefix(rest, "://") || strings.HasPrefix(rest, " ="))
}

// region is a comment or a string. Without an end it runs to that of the line.
type region struct {
	start, end         string
	style              ink.Style
	escapes, multiline bool
}

var languages = sync.OnceValue(func() map[string]*language {
	comment := func(start, end string) region { return region{start, end, commentStyle, false, end != ""} }
	quote := func(mark string, multiline bool) region { return region{mark, mark, stringStyle, true, multiline} }
	hash, slashes, stars := comment("#", ""), comment("//", ""), comment("/*", "*/")
	double, single := quote(`"`, false), quote("'", false)
	raw := func(mark string) region { return region{mark, mark, stringStyle, false, true} }

	table := map[string]*language{}
	add := func(names string, l language, keywords string, regions ...region) {
		l.regions, l.keywords = regions, map[string]bool{}
		for word := range strings.FieldsSeq(keywords) {
			l.keywords[word] = true
		}
		for name := range strings.FieldsSeq(names) {
			table[name] = &l
		}
	}
	const flow = "if else for while return break continue true false "
	const objects = flow + "class new this null try catch finally throw switch case default do import static const enum extends implements interface public private protected void "

	add("diff patch", language{diff: true}, "")
	add("go golang", language{}, flow+"case chan const default defer fallthrough func go goto import interface iota map nil package range select struct switch type var",
		slashes, stars, double, single, raw("`"))
	add("js javascript jsx mjs ts typescript tsx", language{}, objects+"as async await delete export from function in instanceof let of readonly type typeof undefined var yield",
		slashes, stars, double, single, quote("`", true))
	add("py python python3", language{}, flow+"False None True and as assert async await class def del elif except finally from global import in is lambda match not or pass raise try with yield",
		hash, quote(`"""`, true), quote("'''", true), double, single)
	add("rs rust", language{}, flow+"Self as async await const crate dyn enum fn impl in let loop match mod move mut pub ref self static struct trait type unsafe use where",
		slashes, stars, quote(`"`, true))
	add("c h cpp c++ cc cs csharp java kotlin kt swift scala dart php proto protobuf", language{}, objects+"auto bool char define double extern final float fun func function include int let long message namespace nullptr override package sizeof struct template typedef unsigned using val var virtual",
		slashes, stars, double, single)
	add("rb ruby", language{}, flow+"begin case class def do elsif end ensure module nil require rescue self then unless until when yield", hash, double, single)
	add("lua", language{}, flow+"and do elseif end function in local nil not or repeat then until", comment("--", ""), double, single)
	add("sh bash zsh shell console fish make makefile", language{dashes: true, commands: true}, "case do done elif else esac export fi for function if in local return then until while",
		hash, quote(`"`, true), raw("'"))
	add("dockerfile docker", language{dashes: true}, "ADD ARG AS CMD COPY ENTRYPOINT ENV EXPOSE FROM LABEL RUN USER VOLUME WORKDIR", hash, double, single)
	add("sql mysql postgres postgresql sqlite", language{anyCase: true}, "alter and as by case create delete distinct drop else end exists from group having in index insert into is join key left limit not null on or order primary select set table then union update values when where with",
		comment("--", ""), stars, single, double)
	add("json jsonc jsonl json5", language{keys: true}, "true false null", slashes, stars, double)
	add("yaml yml toml ini conf env", language{keys: true, dashes: true}, "true false null", hash, double, single)
	add("css scss less", language{keys: true, dashes: true}, "important", stars, double, single)
	add("html xml svg vue", language{}, "", comment("<!--", "-->"), double)
	return table
})
