package render

func (r *run) helm() ([]*Object, error) {
	return nil, failure("Render the chart with helm template.", "Helm charts are not supported yet")
}

func (b *build) loadCharts(l *layer) error {
	if len(l.HelmCharts) > 0 {
		return l.failure(nil, "Render the chart with helm template.", "helmCharts is not supported yet")
	}
	return nil
}

func lineInTemplate(_ []byte, start int, _ []Step) int { return start }
