FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY Makefile ./
COPY cmd cmd
COPY internal internal
RUN make build

# DuckDB needs the C++ runtime.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /src/sqlward /usr/local/bin/sqlward
ENV SQLWARD_AUDIT_LOG=-
EXPOSE 8777
ENTRYPOINT ["/usr/local/bin/sqlward"]
