# From the repository's root: docker build -f deploy/Dockerfile -t reconsole .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /reconsole .

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /reconsole /reconsole
ENV USER=reconsole HOME=/home/reconsole XDG_CACHE_HOME=/cache TMPDIR=/cache
USER 65532:65532
ENTRYPOINT ["/reconsole"]
