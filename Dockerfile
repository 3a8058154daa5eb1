# Builds the same image as `./dev image`, on any system: docker build -t localhost/npud:0.1.0 .
FROM debian:12 AS build
WORKDIR /src
COPY . .
RUN ./dev image && mkdir /image && tar -xOf bazel-bin/npud-image.tar layer.tar | tar -xC /image

FROM scratch
COPY --from=build /image /
# The host's /usr/local is mounted, so it comes last.
ENV PATH=/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/sbin:/usr/local/bin
CMD ["npud", "run"]
