package temporal

import "testing"

func TestSamplesAreTheLocalOnes(t *testing.T) {
	c := newTestCluster(t, WorkerOptions{})
	p := c.open(c.store("in", numbers(2000), "part"), 3)
	c.agree(p.Sample(300, 1<<63+1))
	c.agree(p.SampleFraction(0.1, 7))
	c.agree(p.GroupBy("k").Agg(list("count(*)")...).SampleFraction(0.5, 7).Sample(20, 7))
}
