package command

// Allowances is what /cost needs of the engine.
type Allowances interface{}
