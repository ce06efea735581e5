package words

// Away is what a chat is told of work that came from a script or a terminal.
type Away struct {
}

var awayEnglish = Away{}

var awayChinese = Away{}
