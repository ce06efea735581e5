package words

// Usage is what is said of turns and tokens used.
type Usage struct {
	ArgCost string
}

var usageEnglish = Usage{ArgCost: "[all]"}

var usageChinese = Usage{ArgCost: "[all]"}
