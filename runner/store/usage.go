package store

const usageSchema = ``
