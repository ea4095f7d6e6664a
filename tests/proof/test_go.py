"""Go's runtime replaces the thread pointer, and starts its threads without the C library."""

from harness import Case, parallel

SOURCE = """package main

func main() {
	sums := make(chan uint64)
	for seed := uint64(1); seed <= 4; seed++ {
		go func(state uint64) {
			for i := 0; i < 200000000; i++ {
				state = state*6364136223846793005 + 1
			}
			sums <- state
		}(seed)
	}
	println(<-sums + <-sums + <-sums + <-sums)
}
"""


@parallel
class Go(Case):
    needs = ["unsanitized"]

    def test_a_position_independent_program_without_cgo(self):
        (self.folder / "sum.go").write_text(SOURCE)
        self.call("go", "build", "-buildmode=pie", "sum.go", env={"CGO_ENABLED": "0", "GOCACHE": str(self.folder / "cache")})
        plain = self.call("./sum").stderr
        for mode in ("bursts", "exact", "off"):
            done = self.flopwatch("run", "--loops", mode, "--", "./sum")
            self.assertIn(plain, done.stderr)
            self.assertIn("as a Go program without cgo", " ".join(done.stderr.split()))
