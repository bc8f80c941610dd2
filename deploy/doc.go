// Package deploy holds the files that run schedtax watch in production, and their tests. It has no code.
package deploy
