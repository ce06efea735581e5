package words

// Terminal is what the terminal UI says.
type Terminal struct {
}

var terminalEnglish = Terminal{}

var terminalChinese = Terminal{}
