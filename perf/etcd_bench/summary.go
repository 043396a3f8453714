// Counts a finished run. The fields are those of the same names in docs/bench.md.

package main

import (
	"math"
	"sort"
	"time"
)

type object = map[string]any

func microseconds(span time.Duration) float64 { return float64(span) / float64(time.Microsecond) }

func percentile(sorted []float64, share float64) float64 {
	return sorted[int(math.Ceil(share*float64(len(sorted))))-1]
}

// Sorts the samples.
func distribution(samples []float64) object {
	if len(samples) == 0 {
		return nil
	}
	sort.Float64s(samples)
	count, mean, variance := float64(len(samples)), 0.0, 0.0
	for _, sample := range samples {
		mean += sample / count
	}
	for _, sample := range samples {
		variance += (sample - mean) * (sample - mean) / count
	}
	summary := object{"count": len(samples), "min": samples[0], "mean": mean, "stddev": math.Sqrt(variance)}
	for name, share := range map[string]float64{"p50": 0.5, "p90": 0.9, "p99": 0.99, "p999": 0.999, "max": 1} {
		summary[name] = percentile(samples, share)
	}
	return summary
}

func successesByInterval(outcomes []outcome) []int {
	counts := make([]int, (*ramp+*window) / *interval)
	for _, request := range outcomes {
		if request.err != nil {
			continue
		}
		step := int(request.ended / *interval)
		for len(counts) <= step {
			counts = append(counts, 0)
		}
		counts[step]++
	}
	return counts
}

func summarize(start time.Time, outcomes []outcome) object {
	inWindow := func(at time.Duration) bool { return at >= *ramp && at < *ramp+*window }
	var latencies, lags []float64
	var firstError any
	offered, arrived := 0, 0
	for _, request := range outcomes {
		if request.err == nil && inWindow(request.ended) {
			arrived++
		}
		if request.err != nil && firstError == nil {
			firstError = request.err.Error()
		}
		if !inWindow(request.due) {
			continue
		}
		offered++
		if request.err == nil {
			latencies = append(latencies, microseconds(request.ended-request.due))
			lags = append(lags, microseconds(request.lag))
		}
	}

	generator := object{"limit": nil, "send_lag_us": nil}
	run := object{
		"loop": "closed", "value_bytes": *valueBytes, "rate_per_s": nil, "shortfall": nil, "sustained": nil,
		"start_unix_s": float64(start.UnixNano()) / 1e9, "duration_s": window.Seconds(),
		"offered": offered, "ok": len(latencies), "first_error": firstError,
		"offered_per_s": float64(offered) / window.Seconds(), "throughput_per_s": float64(arrived) / window.Seconds(),
		"latency_us": distribution(latencies), "generator": generator,
		"timeline": object{"interval_s": interval.Seconds(), "ok": successesByInterval(outcomes)},
	}
	if *rate > 0 && offered > 0 {
		shortfall := 1 - math.Min(float64(arrived), float64(len(latencies)))/float64(offered)
		run["loop"], run["rate_per_s"], run["shortfall"], run["sustained"] = "open", *rate, shortfall, shortfall <= 0.01
		generator["send_lag_us"] = distribution(lags)
		if len(lags) > 0 && percentile(lags, 0.99) >= math.Max(1000, percentile(latencies, 0.99)/2) {
			generator["limit"] = "contention"
		}
	}
	return run
}
