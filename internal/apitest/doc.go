// Package apitest pins the released Go API. It has a file for each public package, which uses every exported name,
// constant, field and method at its type. Nothing here runs: a change that would break an importer fails to compile.
//
// Add a line when a release exports something new. Never change or remove one to make the build pass.
// The files must not import internal packages, because an importer cannot. A type that has no public name is reached
// through the field that holds it.
package apitest
