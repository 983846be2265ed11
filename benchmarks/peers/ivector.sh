# Kaldi's i-vector system, from the lists that pipelines.py writes to a file of scores.
# It follows Kaldi's speaker recipes, with a diagonal UBM for alignment, which is the faster way.
for part in background eval; do
    extract-segments scp:$part.scp $part.segments ark:- |
        compute-mfcc-feats --sample-frequency=8000 --low-freq=20 --high-freq=3700 --num-ceps=20 \
            --dither=0 ark:- ark:$part.mfcc
    compute-vad --vad-energy-threshold=5.5 --vad-energy-mean-scale=0.5 ark:$part.mfcc ark:$part.vad
    add-deltas ark:$part.mfcc ark:- |
        apply-cmvn-sliding --center=true --cmn-window=300 ark:- ark:- |
        select-voiced-frames ark:- ark,s,cs:$part.vad ark:$part.frames
done

subsample-feats --n=5 ark:background.frames ark:sample
gmm-global-init-from-feats --num-gauss=256 --num-gauss-init=128 --num-iters=20 \
    --num-frames=200000 ark:sample ubm
gmm-gselect --n=30 ubm ark:sample ark:selection
for iteration in 1 2 3 4; do
    gmm-global-acc-stats --gselect=ark,s,cs:selection ubm ark:sample sums
    gmm-global-est --remove-low-count-gaussians=false ubm sums ubm
done
for part in background eval; do
    gmm-global-get-post --n=20 --min-post=0.025 ubm ark:$part.frames ark:$part.posteriors
done

gmm-global-to-fgmm ubm full
ivector-extractor-init --ivector-dim=100 --use-weights=false full extractor
for iteration in 1 2 3 4 5; do
    ivector-extractor-acc-stats --num-threads=1 --compute-auxf=false extractor \
        ark:background.frames ark,s,cs:background.posteriors sums
    ivector-extractor-est --num-threads=1 extractor sums extractor
done
for part in background eval; do
    ivector-extract --compute-objf-change=false extractor ark:$part.frames \
        ark,s,cs:$part.posteriors ark:$part.raw
done

ivector-mean ark:background.raw mean
for part in background eval; do
    ivector-subtract-global-mean mean ark:$part.raw ark:- |
        ivector-normalize-length ark:- ark:$part.ivectors
done
ivector-compute-plda ark:spk2utt ark:background.ivectors plda
ivector-plda-scoring plda ark:eval.ivectors ark:eval.ivectors pairs scores
