package headroomreceiver

import (
	"errors"
	"fmt"

	"go.opentelemetry.io/collector/scraper/scrapererror"

	"github.com/otel-headroom/headroom/receiver/headroomreceiver/internal/metadata"
)

const (
	sourceOK          = metadata.AttributeHeadroomSourceStateOk
	sourceUnavailable = metadata.AttributeHeadroomSourceStateUnavailable
	sourceFailing     = metadata.AttributeHeadroomSourceStateFailing
)

// sourceStatus becomes a point of headroom.source.status. The remedy is a label: use a fixed text, never an error's.
type sourceStatus struct {
	name   string
	state  metadata.AttributeHeadroomSourceState
	remedy string
}

const seeLog = "the collector's log names the files that cannot be read"

func hostStatus(err error) sourceStatus {
	if err != nil {
		return sourceStatus{"host", sourceFailing, seeLog}
	}
	return sourceStatus{"host", sourceOK, ""}
}

// problems collects what broke in one scrape. It keeps the first few, since one fault can hit every container.
type problems struct {
	first []error
	count int
}

func (p *problems) add(err error) {
	const kept = 5
	if err == nil {
		return
	}
	if p.count++; p.count <= kept {
		p.first = append(p.first, err)
	}
}

// err returns a partial error, which keeps the scrape's other points.
func (p *problems) err() error {
	if p.count == 0 {
		return nil
	}
	err := errors.Join(p.first...)
	if more := p.count - len(p.first); more > 0 {
		err = fmt.Errorf("%w\nand %d more", err, more)
	}
	return scrapererror.NewPartialScrapeError(err, p.count)
}
