package words

// Setup is what `fcb init` and `fcb selftest` say.
type Setup struct {
}

var setupEnglish = Setup{}

var setupChinese = Setup{}
