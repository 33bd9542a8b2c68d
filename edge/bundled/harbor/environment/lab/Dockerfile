FROM python:3.12-slim
COPY . /lab
RUN pip install --no-cache-dir /lab/stationd && mkdir /work
WORKDIR /work
# It outlasts the exam, so that Harbor can collect the results.
CMD ["sh", "-c", "sh /lab/serve.sh 0.0.0.0:8000; sleep infinity"]
